import type { FastifyReply, FastifyRequest } from 'fastify';
import type { Config, ServiceConfig } from '../../agents/config.js';
import type { Caller } from '../../core/caller.js';
import { INBOX_HEADER } from '../../core/sign-in.js';
import { listed, oneLine } from '../../core/text.js';
import type { TaskRecord } from '../../record/record.js';
import { TaskError } from '../../tasks/errors.js';
import type { FileStore } from '../../tasks/files.js';
import type { Viewer } from '../../tasks/lists/task-index.js';
import type { TaskService } from '../../tasks/service.js';
import {
  type Authenticator,
  identityOf,
  mayReach,
  requireAgent,
  requireScope,
} from '../auth/authenticator.js';
import type { OpenCalls } from '../open-calls.js';
import { parse } from '../schemas.js';
import { sendEvents } from '../sse.js';
import { toApiFailure } from './errors.js';
import { taskParams } from './requests.js';

export interface ApiDeps {
  service: ServiceConfig;
  /** Under an agent's own address, the API knows of no other. */
  only?: Config;
  tasks: TaskService;
  record: TaskRecord;
  files: FileStore;
  authenticator: Authenticator;
  openCalls: OpenCalls;
  runsUrl?: string;
}

/** What every route of the operator API starts from: the part of the service that a request may reach. */
export class ApiContext {
  constructor(readonly deps: ApiDeps) {}

  /** The agents that the caller may reach here, or of those the one that is `named`. */
  agentsFor(request: FastifyRequest, named = this.deps.only?.name): Config[] {
    const { only, service } = this.deps;
    const identity = identityOf(request);
    const here = only ? [only] : service.agents;
    const reachable = here.filter(({ name }) => mayReach(identity, name));
    if (named === undefined) return reachable;
    requireAgent(identity, named);
    const agent = here.find(({ name }) => name === named);
    if (agent) return [agent];
    throw new TaskError(
      'invalid',
      `There is no agent "${oneLine(named, 100)}". ${nameOneOf(reachable)}`,
    );
  }

  /** The agent that a new task is for: the only one of these, or else the service's own. */
  oneOf(agents: Config[]): Config {
    const { root } = this.deps.service;
    const agent = agents.length === 1 ? agents[0] : agents.find((each) => each === root);
    if (agent) return agent;
    throw new TaskError('invalid', `Say which agent the task is for. ${nameOneOf(agents)}`);
  }

  tasksFor(request: FastifyRequest): TaskService {
    return this.deps.tasks.of(this.agentsFor(request).map(({ name }) => name));
  }

  viewerOf(request: FastifyRequest, named?: string): Viewer {
    const agents = this.agentsFor(request, named).map(({ name }) => name);
    return { caller: identityOf(request).caller, agents };
  }

  stream<T>(reply: FastifyReply, open: (signal: AbortSignal) => AsyncIterable<T>): Promise<void> {
    const { openCalls } = this.deps;
    const signal = openCalls.of(reply.raw);
    openCalls.countStream(signal);
    async function* events(): AsyncGenerator<{ data: T }> {
      for await (const data of open(signal)) yield { data };
    }
    const onError = (error: unknown) => ({
      event: 'failure',
      data: toApiFailure(error, reply.log).body,
    });
    return sendEvents(reply, events(), { signal, onError });
  }
}

/** A route needs the scopes of the A2A methods that do the same. */
export function callerOf(request: FastifyRequest, ...methods: string[]): Caller {
  const identity = identityOf(request);
  for (const method of methods) requireScope(identity, method);
  return identity.caller;
}

/** The caller of a reply or a comment, with the channel if the inbox's own page sent it. */
export function answererOf(request: FastifyRequest, method = 'SendMessage'): Caller {
  const caller = callerOf(request, method);
  return request.headers[INBOX_HEADER] ? { ...caller, channel: 'inbox' } : caller;
}

export function taskIdOf({ params }: FastifyRequest): string {
  return parse(taskParams, params, 'path').id;
}

export function nameOneOf(agents: Config[]): string {
  const names = agents.map(({ name }) => name);
  return names.length > 0 ? `Name ${listed(names, 'or')}.` : 'This service has none.';
}
