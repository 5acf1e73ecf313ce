import type { FastifyInstance, FastifyReply, FastifyRequest } from 'fastify';
import type { Config, ServiceConfig } from '../../agents/config.js';
import { oversees, whyForbidden } from '../../core/access.js';
import type {
  Acknowledgement,
  AgentList,
  AgentSummary,
  ChangeEvent,
  Session,
  TaskDetail,
  TaskEvent,
} from '../../core/api.js';
import { isForOverseers } from '../../core/audit.js';
import { type Caller, OPERATOR_ROLE } from '../../core/caller.js';
import { textOfParts } from '../../core/task.js';
import { listed, oneLine } from '../../core/text.js';
import { TaskError } from '../../tasks/errors.js';
import { type TaskHistory, trailOf } from '../../tasks/history/task-history.js';
import type { Receipt } from '../../tasks/receipt.js';
import type { TaskService } from '../../tasks/service.js';
import { explainToAuditor, identityFor } from '../auth/auditors.js';
import {
  type Authenticator,
  authenticateWith,
  identityIfAny,
  identityOf,
  mayReach,
  requireAgent,
  requireScope,
} from '../auth/authenticator.js';
import type { OpenCalls } from '../open-calls.js';
import { parse, refuseUnsafeJson } from '../schemas.js';
import { sendEvents } from '../sse.js';
import { sendFailure, toApiFailure } from './errors.js';
import { addInterventions } from './interventions.js';
import * as requests from './requests.js';

export interface ApiDeps {
  service: ServiceConfig;
  /** Under an agent's own address, the API knows of no other. */
  only?: Config;
  tasks: TaskService;
  authenticator: Authenticator;
  openCalls: OpenCalls;
  runsUrl?: string;
}

/** The operator API. src/core/api.ts has its shapes. */
export async function operatorApi(app: FastifyInstance, deps: ApiDeps): Promise<void> {
  const { service, only, authenticator, openCalls, runsUrl } = deps;

  app.addHook(
    'onRequest',
    authenticateWith(authenticator, (identity, { method }) =>
      identityFor(method === 'GET' || method === 'HEAD' ? 'read' : 'write', identity),
    ),
  );
  app.addHook('preValidation', async ({ body }, reply) => {
    reply.header('cache-control', 'no-store');
    refuseUnsafeJson(body);
  });
  app.setErrorHandler((error, request, reply) =>
    sendFailure(explainToAuditor(error, identityIfAny(request)), request, reply),
  );

  /** The agents that the caller may reach here, or of those the one that is `named`. */
  function agentsFor(request: FastifyRequest, named = only?.name): Config[] {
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

  function tasksFor(request: FastifyRequest, named?: string): TaskService {
    return deps.tasks.of(agentsFor(request, named).map(({ name }) => name));
  }

  app.get(
    '/agents',
    async (request): Promise<AgentList> => ({ agents: agentsFor(request).map(summaryOf) }),
  );

  app.get('/session', async (request): Promise<Session> => {
    if (only) requireAgent(identityOf(request), only.name);
    const { name, version, description } = only ?? service;
    const { caller } = identityOf(request);
    return { agent: { name, version, description }, caller, authenticated: authenticator.required };
  });

  app.get('/tasks', async (request) => {
    const caller = callerOf(request, 'ListTasks');
    const { agent, ...query } = parse(requests.taskQuery, request.query, 'query');
    return tasksFor(request, agent).list(query, caller);
  });

  app.post('/tasks', async (request) => {
    const caller = callerOf(request, 'SendMessage');
    const {
      idempotencyKey: messageId,
      text,
      agent: named,
      ...rest
    } = parse(requests.newTask, request.body, 'body');
    const agents = agentsFor(request, named);
    const agent = agents.length === 1 ? agents[0] : agents.find((each) => each === service.root);
    if (!agent)
      throw new TaskError('invalid', `Say which agent the task is for. ${nameOneOf(agents)}`);
    const message = { messageId, parts: [{ text }], ...rest };
    return acknowledge(await tasksFor(request).start(agent, message, caller));
  });

  app.get('/tasks/:id', async (request) => {
    const caller = callerOf(request, 'GetTask');
    const tasks = tasksFor(request);
    const detail = detailOf(await tasks.history(taskIdOf(request), caller), caller, runsUrl);
    return (await onlyAudits(tasks, detail.taskId, caller))
      ? { ...detail, readOnly: true }
      : detail;
  });

  app.get('/tasks/:id/transcript', async (request) => {
    const caller = callerOf(request, 'GetTask');
    const { from } = parse(requests.transcriptQuery, request.query, 'query');
    return tasksFor(request).transcript(taskIdOf(request), from, caller);
  });

  app.post('/tasks/:id/replies', async (request) => {
    const caller = callerOf(request, 'SendMessage');
    const { idempotencyKey: messageId, ...answer } = parse(requests.newReply, request.body, 'body');
    return acknowledge(
      await tasksFor(request).reply({ messageId, taskId: taskIdOf(request), answer }, caller),
    );
  });

  app.post('/tasks/:id/cancel', async (request): Promise<Acknowledgement> => {
    return {
      task: await tasksFor(request).cancel(taskIdOf(request), callerOf(request, 'CancelTask')),
    };
  });

  app.post('/tasks/:id/assignee', async (request) => {
    const caller = callerOf(request, 'SendMessage');
    const { assignee } = parse(requests.assignment, request.body, 'body');
    return acknowledge(
      await tasksFor(request).assign(taskIdOf(request), assignee ?? undefined, caller),
    );
  });

  addInterventions(app, (request) => ({
    tasks: tasksFor(request),
    taskId: taskIdOf(request),
    caller: callerOf(request, 'SendMessage'),
  }));

  app.get('/audit', async (request) => {
    callerOf(request, 'ListTasks');
    const { agent, ...query } = parse(requests.auditQuery, request.query, 'query');
    return tasksFor(request, agent).audit(query, callerOf(request, 'GetTask'));
  });

  app.get('/tasks/:id/events', async (request, reply) => {
    // A client that may poll for a result may also wait for it.
    const receipt = await tasksFor(request).subscribe(
      taskIdOf(request),
      callerOf(request, 'GetTask'),
    );
    await stream<TaskEvent>(reply, async function* (signal) {
      yield { type: 'task', task: receipt.task };
      yield* deps.tasks.watch(receipt, { signal, live: true });
    });
  });

  app.get('/changes', async (request, reply) => {
    callerOf(request, 'ListTasks');
    const tasks = tasksFor(request);
    await stream<ChangeEvent>(reply, async function* (signal) {
      for await (const _ of tasks.changes(signal)) yield { type: 'changed' };
    });
  });

  function stream<T>(
    reply: FastifyReply,
    open: (signal: AbortSignal) => AsyncIterable<T>,
  ): Promise<void> {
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

/** A route needs the scope of the A2A method that does the same. */
function callerOf(request: FastifyRequest, method: string): Caller {
  const identity = identityOf(request);
  requireScope(identity, method);
  return identity.caller;
}

/** Whether the caller would not see the task, were they no auditor. */
async function onlyAudits(tasks: TaskService, taskId: string, caller: Caller): Promise<boolean> {
  const { auditor, ...writer } = caller;
  if (!auditor) return false;
  if (writer.roles.length === 0) return true;
  return tasks.get(taskId, writer).then(
    () => false,
    () => true,
  );
}

function taskIdOf({ params }: FastifyRequest): string {
  return parse(requests.taskParams, params, 'path').id;
}

function summaryOf({ name, version, description, lifecycle }: Config): AgentSummary {
  return { name, version, description, acceptsTasks: lifecycle.taskAcceptance !== 'none' };
}

function nameOneOf(agents: Config[]): string {
  const names = agents.map(({ name }) => name);
  return names.length > 0 ? `Name ${listed(names, 'or')}.` : 'This service has none.';
}

function acknowledge({ task, repeat, queued }: Receipt): Acknowledgement {
  return { task, ...(repeat && { repeat }), ...(queued && { queued }) };
}

/** `runsUrl` is the namespace's list of workflows in the Temporal UI. */
export function detailOf(history: TaskHistory, caller: Caller, runsUrl?: string): TaskDetail {
  const { task, log, execution } = history;
  const open = task.status.state === 'input-required' ? task.status.round.requests : [];
  const reasons = open.map((request) => [
    request.key,
    whyForbidden(request, caller, task.caller.id),
  ]);
  const overseer = oversees(caller, task);
  const linked = runsUrl && caller.roles.includes(OPERATOR_ROLE);
  return {
    ...task,
    message: textOfParts(log.input?.parts ?? []),
    trail: trailOf(history).filter((entry) => overseer || !isForOverseers(entry)),
    forbidden: Object.fromEntries(reasons.filter(([, reason]) => reason)),
    oversees: overseer,
    ...(linked && { runUrl: `${runsUrl}/${execution.workflowId}/${execution.runId}/history` }),
  };
}
