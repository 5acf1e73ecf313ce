/** What lies between a binding and the method table, and so is the same for every binding. */

import { VersionNotSupportedError } from '@a2a-js/sdk/errors';
import type { FastifyBaseLogger } from 'fastify';
import type { MethodName } from '../../core/a2a-methods.js';
import { listed } from '../../core/text.js';
import { INPUT_EXTENSION, withAddress } from '../../tasks/wire.js';
import { explainToAuditor, identityFor } from '../auth/auditors.js';
import {
  type Authenticator,
  type Identity,
  requireAgent,
  requireScope,
} from '../auth/authenticator.js';
import type { OpenCalls } from '../open-calls.js';
import { refuseUnsafeJson } from '../schemas.js';
import type { CallContext, Method } from './methods.js';

/** What a binding needs to serve one agent. */
export interface BindingDeps {
  agent: string;
  methods: Record<MethodName, Method>;
  /** The service's address, for a client that reached it under this name. */
  addressFor(host: string): string;
  authenticator: Authenticator;
  openCalls: OpenCalls;
  log: FastifyBaseLogger;
}

/** The agents of a gateway. `root` is also served where no agent is named. */
export interface A2aAgents {
  named: BindingDeps[];
  root?: BindingDeps;
}

export interface Call extends Omit<CallContext, 'caller'> {
  method: MethodName;
  params: unknown;
  identity: Identity;
}

const READS: MethodName[] = [
  'GetTask',
  'ListTasks',
  'SubscribeToTask',
  'GetTaskPushNotificationConfig',
  'ListTaskPushNotificationConfigs',
  'GetExtendedAgentCard',
];

export async function dispatch(
  { agent, methods, addressFor }: BindingDeps,
  { method, params, identity, ...context }: Call,
): Promise<object> {
  requireAgent(identity, agent);
  requireScope(identity, method);
  refuseUnsafeJson(params);
  const counted = identityFor(READS.includes(method) ? 'read' : 'write', identity);
  try {
    const result = await methods[method](params ?? {}, {
      ...context,
      caller: counted.caller,
      agents: identity.agents,
    });
    const address = addressFor(context.host);
    return isStream(result) ? addressed(result, address) : withAddress(result, address);
  } catch (error) {
    throw explainToAuditor(error, counted);
  }
}

async function* addressed(events: AsyncIterable<object>, address: string): AsyncGenerator<object> {
  for await (const event of events) yield withAddress(event, address);
}

export function isStream(result: object): result is AsyncIterable<object> {
  return Symbol.asyncIterator in result;
}

/** The `A2A-Version` that was asked for, less its patch number, or `undefined` if none was. */
export function readVersion<Version extends string>(
  asked: unknown,
  spoken: Version[],
): Version | undefined {
  if (!asked) return undefined;
  const [, minor] = /^(\d+\.\d+)(\.\d+)?$/.exec(String(asked)) ?? [];
  const version = spoken.find((each) => each === minor);
  if (version) return version;
  throw new VersionNotSupportedError(`This binding speaks A2A-Version ${listed(spoken, 'and')}.`);
}

/** The response's `A2A-Extensions`, given the request's. */
export function activeExtensions(asked: unknown): Record<string, string> {
  const uris = String(asked).split(',');
  return uris.some((uri) => uri.trim() === INPUT_EXTENSION)
    ? { 'a2a-extensions': INPUT_EXTENSION }
    : {};
}
