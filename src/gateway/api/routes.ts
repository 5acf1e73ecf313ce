import type { FastifyInstance } from 'fastify';
import { type Config, hasOwnModel } from '../../agents/config.js';
import { oversees, whyForbidden } from '../../core/access.js';
import type {
  Acknowledgement,
  AgentList,
  AgentSummary,
  Session,
  TaskDetail,
  TaskEvent,
} from '../../core/api.js';
import { isForOverseers } from '../../core/audit.js';
import { type Caller, OPERATOR_ROLE } from '../../core/caller.js';
import { uploadedParts } from '../../tasks/files.js';
import type { TaskHistory } from '../../tasks/history/task-history.js';
import type { TaskStory } from '../../tasks/lists/task-index.js';
import type { TaskService } from '../../tasks/service.js';
import { orAbsent } from '../../tasks/temporal-call.js';
import { explainToAuditor, identityFor } from '../auth/auditors.js';
import {
  authenticateWith,
  identityIfAny,
  identityOf,
  requireAgent,
} from '../auth/authenticator.js';
import { parse, refuseUnsafeJson } from '../schemas.js';
import { ApiContext, type ApiDeps, answererOf, callerOf, taskIdOf } from './context.js';
import { sendFailure } from './errors.js';
import { fileRoutes } from './files.js';
import { acknowledge, addInterventions } from './interventions.js';
import { described } from './openapi.js';
import { addOutsideRoutes } from './outside.js';
import { addRecordRoutes } from './record.js';
import * as requests from './requests.js';
import { addScheduleRoutes } from './schedules.js';

/** The operator API. src/core/api.ts has its shapes. */
export async function operatorApi(app: FastifyInstance, deps: ApiDeps): Promise<void> {
  const { service, only, authenticator, record, runsUrl } = deps;
  const api = new ApiContext(deps);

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

  addRecordRoutes(app, api);
  app.register(fileRoutes, { api });
  addScheduleRoutes(app, api);
  addOutsideRoutes(app, api);

  app.get(
    '/agents',
    described({
      id: 'listAgents',
      summary: 'The agents that the caller may reach',
      gives: 'AgentList',
    }),
    async (request): Promise<AgentList> => ({ agents: api.agentsFor(request).map(summaryOf) }),
  );

  app.get(
    '/session',
    described({
      id: 'getSession',
      summary: 'The service, and who the caller is',
      gives: 'Session',
    }),
    async (request): Promise<Session> => {
      if (only) requireAgent(identityOf(request), only.name);
      const { name, version, description } = only ?? service;
      const { caller, agents } = identityOf(request);
      // The manifest says who has a credential. Everyone else is known by having come with a role.
      const { auditor: _, ...person } = caller;
      if (/[:/]/.test(caller.id) && caller.roles.length > 0) {
        void record.people.note({ caller: person, agents });
      }
      return {
        agent: { name, version, description },
        caller,
        authenticated: authenticator.required,
      };
    },
  );

  app.post(
    '/tasks',
    described({
      id: 'startTask',
      summary: 'Start a task',
      body: requests.newTask,
      gives: 'Acknowledgement',
    }),
    async (request) => {
      const caller = callerOf(request, 'SendMessage');
      const {
        idempotencyKey: messageId,
        text,
        agent: named,
        files = [],
        ...rest
      } = parse(requests.newTask, request.body, 'body');
      const agents = api.agentsFor(request, named);
      const agent = api.oneOf(agents.some(hasOwnModel) ? agents.filter(hasOwnModel) : agents);
      const parts = [{ text }, ...(await uploadedParts(deps.files, files, caller))];
      const message = { messageId, parts, ...rest };
      return acknowledge(await api.tasksFor(request).start(agent, message, caller));
    },
  );

  app.get(
    '/tasks/:id',
    described({ id: 'getTask', summary: 'A task, with its audit trail', gives: 'TaskDetail' }),
    async (request) => {
      const caller = answererOf(request, 'GetTask');
      const [tasks, taskId] = [api.tasksFor(request), taskIdOf(request)];
      const history = await tasks.history(taskId, caller).catch(orAbsent);
      const detail = history
        ? {
            ...detailOf(await tasks.story(history), caller, identityOf(request).agents),
            runUrl: runUrlOf(history, caller, runsUrl),
          }
        : { ...detailOf(await tasks.archived(taskId, caller), caller), archived: true };
      const readOnly = await onlyAudits(tasks, detail.taskId, caller);
      return { ...tasks.asReadBy(caller, detail), ...(readOnly && { readOnly }) };
    },
  );

  app.get(
    '/tasks/:id/transcript',
    described({
      id: 'getTranscript',
      summary: "A page of a task's conversation",
      query: requests.transcriptQuery,
      gives: 'TranscriptPage',
    }),
    async (request) => {
      const caller = callerOf(request, 'GetTask');
      const { from } = parse(requests.transcriptQuery, request.query, 'query');
      return api.tasksFor(request).transcript(taskIdOf(request), from, caller);
    },
  );

  app.post(
    '/tasks/:id/replies',
    described({
      id: 'reply',
      summary: 'Answer open requests',
      body: requests.newReply,
      gives: 'Acknowledgement',
    }),
    async (request) => {
      const caller = answererOf(request);
      const { idempotencyKey: messageId, ...answer } = parse(
        requests.newReply,
        request.body,
        'body',
      );
      return acknowledge(
        await api
          .tasksFor(request)
          .reply({ messageId, taskId: taskIdOf(request), answer }, caller, {
            agents: identityOf(request).agents,
          }),
      );
    },
  );

  app.post(
    '/tasks/:id/cancel',
    described({ id: 'cancel', summary: 'Cancel a task', gives: 'Acknowledgement' }),
    async (request): Promise<Acknowledgement> => {
      return {
        task: await api
          .tasksFor(request)
          .cancel(taskIdOf(request), callerOf(request, 'CancelTask')),
      };
    },
  );

  app.post(
    '/tasks/:id/assignee',
    described({
      id: 'assign',
      summary: 'Name who is expected to answer',
      body: requests.assignment,
      gives: 'Acknowledgement',
    }),
    async (request) => {
      const caller = callerOf(request, 'SendMessage');
      const { assignee } = parse(requests.assignment, request.body, 'body');
      return acknowledge(
        await api.tasksFor(request).assign(taskIdOf(request), assignee ?? undefined, caller),
      );
    },
  );

  addInterventions(app, api);

  app.get(
    '/tasks/:id/events',
    described({
      id: 'followTask',
      summary: 'A task, and then all that follows until it ends',
      gives: { events: 'TaskEvent' },
    }),
    async (request, reply) => {
      // A client that may poll for a result may also wait for it.
      const caller = callerOf(request, 'GetTask');
      const [tasks, taskId] = [api.tasksFor(request), taskIdOf(request)];
      const receipt = await tasks.subscribe(taskId, caller).catch(orAbsent);
      const { task } = receipt ?? (await tasks.archived(taskId, caller));
      await api.stream<TaskEvent>(reply, async function* (signal) {
        yield { type: 'task', task: tasks.asReadBy(caller, task) };
        if (!receipt) return;
        const options = { signal, live: true, oversees: oversees(caller, task) };
        for await (const update of tasks.watch(receipt, options)) {
          yield update.type === 'status'
            ? {
                ...update,
                status: tasks.asReadBy(caller, { ...task, status: update.status }).status,
              }
            : update;
        }
      });
    },
  );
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

function summaryOf(agent: Config): AgentSummary {
  const { name, version, description, lifecycle } = agent;
  const acceptsTasks = hasOwnModel(agent) && lifecycle.taskAcceptance !== 'none';
  return {
    name,
    version,
    description,
    acceptsTasks,
    ...(!hasOwnModel(agent) && { outsideOnly: true }),
  };
}

/** `runsUrl` is the namespace's list of workflows in the Temporal UI. */
function runUrlOf(
  { execution }: TaskHistory,
  caller: Caller,
  runsUrl?: string,
): string | undefined {
  if (!runsUrl || !caller.roles.includes(OPERATOR_ROLE)) return undefined;
  return `${runsUrl}/${execution.workflowId}/${execution.runId}/history`;
}

function detailOf(
  { task, message, trail }: TaskStory,
  caller: Caller,
  agents?: string[],
): TaskDetail {
  const open = task.status.state === 'input-required' ? task.status.round.requests : [];
  const reasons = open.map((request) => [
    request.key,
    whyForbidden(request, caller, task.caller.id, { channel: caller.channel ?? 'api', agents }),
  ]);
  const overseer = oversees(caller, task);
  return {
    ...task,
    message,
    trail: trail.filter((entry) => overseer || !isForOverseers(entry)),
    forbidden: Object.fromEntries(reasons.filter(([, reason]) => reason)),
    oversees: overseer,
  };
}
