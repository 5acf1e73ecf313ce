/** The calls that are made to a remote agent. Each gives what went wrong as a value, for the task to show. */

import { CancelTaskRequest, GetTaskRequest, SendMessageRequest, type Task } from '@a2a-js/sdk';
import { A2AError, TaskNotFoundError, toJsonRpcError } from '@a2a-js/sdk/errors';
import type { AgentArtifact, Config, RemoteAddress } from '../../src/agents/config.js';
import { messageOf } from '../../src/core/errors.js';
import type { RemoteAnswers, RemoteCall, RemotePause, RemoteView } from '../../src/core/remote.js';
import { type RoundRequest, secretsOf } from '../../src/core/round.js';
import { oneLine } from '../../src/core/text.js';
import type { Keyring } from '../../src/lib/keyring.js';
import type { FileStore } from '../../src/tasks/files.js';
import { stopSignal } from '../../src/temporal/heartbeats.js';
import { DEPTH_KEY, depthOf, toolNameOf } from '../tools/agent.js';
import { Attachments } from '../tools/files.js';
import { mapValues } from '../tools/json-value.js';
import { Secrets } from '../tools/secrets.js';
import type { RemoteActivities } from '../types.js';
import { connect, NoAnswer, NotAdmitted, TooLarge } from './client.js';
import { ended, type Reader, viewOf } from './view.js';

const DEFAULT_TIMEOUT_SECS = 300;
const CARD_SECS = 30;
const CAUSE_LENGTH = 300;
/** Enough of a task's latest messages to see whether an answer has arrived. */
const HISTORY_LENGTH = 10;

/** How long a call may go on once it is told to stop, so that the id of a task which it starts is not lost. */
const GRACE_MS = 10_000;

const INTERNAL_ERROR = -32603;

export interface RemoteDependencies {
  config: Config;
  files: FileStore;
  keyring: Keyring;
}

type Artifact = AgentArtifact & { agent: RemoteAddress };

export function remoteCalls({ config, files, keyring }: RemoteDependencies): RemoteActivities {
  /** Runs `use` on a connection. `refused` says what it means if the agent answers with an error. */
  async function calling<T>(
    { artifact: name, taskId, secrets: sealed }: RemoteCall,
    use: (reader: Reader, artifact: Artifact) => Promise<T>,
    {
      secs,
      refused,
    }: { secs?: number; refused?: (error: unknown, cause: string) => RemoteView | undefined },
  ): Promise<T | RemoteView> {
    const artifact = config.tools.find(
      (each): each is Artifact =>
        each.name === name && each.type === 'agent' && 'url' in each.agent,
    );
    if (!artifact)
      return ended({ state: 'failed', message: `${name} is no longer in the manifest` });
    const secrets = new Secrets(keyring, taskId);
    secrets.learn([
      artifact.agent.token ?? '',
      ...sealed.map((each) => keyring.open(each, taskId)),
    ]);
    const tool = toolNameOf(artifact);
    const timeoutSecs = secs ?? artifact.timeoutSecs ?? DEFAULT_TIMEOUT_SECS;
    const stopped = stopSignal();
    try {
      const signal = AbortSignal.any([delayed(stopped), AbortSignal.timeout(timeoutSecs * 1000)]);
      const reader = {
        name: tool,
        connection: await connect(artifact.agent, signal),
        vault: { keyring, taskId, secrets },
        attachments: new Attachments(files, { task: { taskId }, tool, secrets }),
        allow: config.network.pushAllow,
      };
      return await use(reader, artifact);
    } catch (error) {
      stopped.throwIfAborted();
      const cause = oneLine(secrets.redactText(messageOf(error)), CAUSE_LENGTH);
      if (error instanceof TooLarge) return ended({ state: 'failed', message: cause });
      const maybeTaken = !(error instanceof NoAnswer) || error.maybeTaken;
      return refused?.(error, cause) ?? { type: 'unreachable', cause, maybeTaken };
    }
  }

  return {
    findRemote: (call) =>
      calling(
        call,
        async ({ connection }, { idempotent }) =>
          ({
            type: 'found',
            dropsRepeats: connection.isHoldpoint || idempotent.length > 0,
          }) as const,
        { secs: CARD_SECS, refused: notAdmitted },
      ),

    startRemote: (call, task, text) =>
      calling(
        call,
        async (reader) => {
          const metadata = { [DEPTH_KEY]: depthOf(task) };
          const message = { messageId: call.taskId, parts: [{ text }], metadata };
          return viewOf(await send(reader, message), reader);
        },
        {
          refused: (error, cause) =>
            isRefusal(error)
              ? ended({ state: 'rejected', message: cause })
              : notAdmitted(error, cause),
        },
      ),

    lookAtRemote: (call, { id }, answers) =>
      calling(call, (reader) => look(reader, id, answers), {
        refused: (error) =>
          error instanceof TaskNotFoundError
            ? ended({
                state: 'failed',
                message: 'the agent no longer knows the task, so what came of it is unknown',
              })
            : undefined,
      }),

    async cancelRemote(call, { id }) {
      const outcome = await calling(
        call,
        ({ connection }) =>
          connection.client.cancelTask(CancelTaskRequest.fromJSON({ id })).then(() => {}),
        {
          secs: CARD_SECS,
          refused: (error) => (isRefusal(error) ? ended({ state: 'canceled' }) : undefined),
        },
      );
      if (outcome?.type === 'unreachable')
        throw new Error(`It cannot be reached: ${outcome.cause}`);
    },
  };
}

function delayed(signal: AbortSignal): AbortSignal {
  const later = new AbortController();
  signal.addEventListener('abort', () => setTimeout(() => later.abort(), GRACE_MS).unref());
  return later.signal;
}

/** Answers are sent only while the agent still asks what they answer, so making this call twice is safe. */
async function look(reader: Reader, id: string, answers?: RemoteAnswers): Promise<RemoteView> {
  const get = (): Promise<Task> =>
    reader.connection.client.getTask(
      GetTaskRequest.fromJSON({ id, ...(answers && { historyLength: HISTORY_LENGTH }) }),
    );
  const task = await get();
  const view = await viewOf(task, reader);
  const parts =
    answers && view.type === 'live' && view.pause && partsFor(answers, view.pause, reader);
  if (!parts || task.history.some(({ messageId }) => messageId === answers.messageId)) return view;

  const { messageId } = answers;
  try {
    const result = await send(reader, { messageId, taskId: id, contextId: task.contextId, parts });
    return await viewOf('messageId' in result ? await get() : result, reader);
  } catch (error) {
    if (!isRefusal(error)) throw error;
    const now = await viewOf(await get(), reader);
    const refusal = oneLine(reader.vault.secrets.redactText(messageOf(error)), CAUSE_LENGTH);
    const asksTheSame =
      now.type === 'live' && view.type === 'live' && now.pause?.id === view.pause?.id;
    return asksTheSame ? { ...now, refusal } : now;
  }
}

function partsFor(
  { pause: answered, responses }: RemoteAnswers,
  pause: RemotePause,
  { vault: { keyring, taskId } }: Reader,
): object[] | undefined {
  const { roundId } = answered;
  if (roundId === undefined) {
    const [response] = Object.values(responses);
    const text = response?.action === 'respond' ? response.text : 'The person declined to answer.';
    return answered.id === pause.id ? [{ text }] : undefined;
  }
  const open = pause.requests.flatMap((request) => {
    const response = Object.hasOwn(responses, request.key) && responses[request.key];
    if (!response || roundId !== pause.roundId) return [];
    if (response.action !== 'accept' || !response.content) return [[request.key, response]];
    const secret = secretsOf(request as RoundRequest);
    const content = mapValues(response.content, (value, field) =>
      secret.includes(field) ? keyring.open(String(value), taskId) : value,
    );
    return [[request.key, { ...response, content }]];
  });
  return open.length > 0 ? [{ data: { roundId, responses: Object.fromEntries(open) } }] : undefined;
}

function send({ connection }: Reader, message: object) {
  return connection.client.sendMessage(
    SendMessageRequest.fromJSON({
      message: { role: 'ROLE_USER', ...message },
      configuration: { returnImmediately: true },
    }),
  );
}

/** The agent has read the request, and will not do it. After an internal error, it may have begun. */
function isRefusal(error: unknown): boolean {
  return error instanceof A2AError && toJsonRpcError(error).code !== INTERNAL_ERROR;
}

/** Before a task has started, that is a mistake in the manifest, which no wait mends. */
function notAdmitted(error: unknown, cause: string): RemoteView | undefined {
  if (!(error instanceof NotAdmitted)) return undefined;
  return ended({
    state: 'rejected',
    message: `it does not accept this service's token (${cause})`,
  });
}
