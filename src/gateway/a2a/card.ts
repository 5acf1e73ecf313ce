import type { Config } from '../../manifest/config.js';
import { INPUT_EXTENSION } from '../../tasks/wire.js';
import { FILE_TYPES } from './requests.js';

/** The agent card, for a gateway that clients reach at `url`. */
export function agentCard(
  { name, version, description = `The agent ${name}.` }: Config,
  url: string,
): object {
  return {
    name,
    description,
    version,
    supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    capabilities: {
      streaming: false,
      pushNotifications: false,
      extensions: [
        {
          uri: INPUT_EXTENSION,
          description:
            'A pause is a round of keyed requests, answered with a data part or plain text.',
          required: false,
        },
      ],
    },
    defaultInputModes: ['text/plain', 'application/json', ...FILE_TYPES],
    defaultOutputModes: ['text/plain', 'application/json'],
    skills: [{ id: name, name, description, tags: ['human-in-the-loop'] }],
  };
}
