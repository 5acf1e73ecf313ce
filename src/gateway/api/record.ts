/** The routes that are served from the record. While its database is away, they answer 503. */

import { Readable } from 'node:stream';
import type { FastifyBaseLogger, FastifyInstance } from 'fastify';
import type { Network } from '../../agents/config.js';
import { credentialsOf, holderOf } from '../../agents/people.js';
import { maySee, seesAll, whyForbidden } from '../../core/access.js';
import type { ChangeEvent, PeopleList, Person, TaskTree } from '../../core/api.js';
import { OPERATOR, OPERATOR_ROLE } from '../../core/caller.js';
import type { Line } from '../../record/export.js';
import type { KnownPerson } from '../../record/people.js';
import { TaskError } from '../../tasks/errors.js';
import type { FoundTask } from '../../tasks/store.js';
import { identityOf, mayReach } from '../auth/authenticator.js';
import { parse } from '../schemas.js';
import { type ApiContext, callerOf, taskIdOf } from './context.js';
import { toApiFailure } from './errors.js';
import { described } from './openapi.js';
import * as requests from './requests.js';

export function addRecordRoutes(app: FastifyInstance, api: ApiContext): void {
  const { record, service, only } = api.deps;

  app.get(
    '/tasks',
    described({
      id: 'listTasks',
      summary: 'List and search tasks',
      query: requests.taskQuery,
      gives: 'TaskPage',
    }),
    async (request) => {
      callerOf(request, 'ListTasks');
      const { agent, ...query } = parse(requests.taskQuery, request.query, 'query');
      return record.list(query, api.viewerOf(request, agent));
    },
  );

  app.get(
    '/changes',
    described({
      id: 'followChanges',
      summary: "An event soon after any task's status has changed",
      gives: { events: 'ChangeEvent' },
    }),
    async (request, reply) => {
      callerOf(request, 'ListTasks');
      const viewer = api.viewerOf(request);
      await api.stream<ChangeEvent>(reply, async function* (signal) {
        for await (const _ of record.changes(viewer, signal)) yield { type: 'changed' };
      });
    },
  );

  app.get(
    '/audit',
    described({
      id: 'listAudit',
      summary: 'List and search audit entries',
      query: requests.auditQuery,
      gives: 'AuditPage',
    }),
    async (request) => {
      callerOf(request, 'ListTasks', 'GetTask');
      const { agent, ...query } = parse(requests.auditQuery, request.query, 'query');
      return record.audit(query, api.viewerOf(request, agent));
    },
  );

  app.get(
    '/insights',
    described({
      id: 'getInsights',
      summary: 'Figures of requests, people and cost',
      query: requests.insightsQuery,
      gives: 'Insights',
    }),
    async (request) => {
      callerOf(request, 'ListTasks', 'GetTask');
      const { agent, ...span } = parse(requests.insightsQuery, request.query, 'query');
      return record.insights(span, api.viewerOf(request, agent));
    },
  );

  app.get(
    '/tasks/:id/tree',
    described({
      id: 'getTree',
      summary: 'A task, and those that it has delegated to',
      gives: 'TaskTree',
    }),
    async (request): Promise<TaskTree> => {
      const task = await api.tasksFor(request).get(taskIdOf(request), callerOf(request, 'GetTask'));
      return record.tree(task, api.viewerOf(request));
    },
  );

  app.get(
    '/tasks/:id/people',
    described({
      id: 'listPeople',
      summary: 'The known people who can see a task',
      gives: 'PeopleList',
    }),
    async (request): Promise<PeopleList> => {
      const caller = callerOf(request, 'GetTask');
      const found = await api.tasksFor(request).overseen(taskIdOf(request), caller);
      const known = [...declaredIn(service.network), ...(await record.people.known())];
      // Someone who signs in may have a credential too.
      const people = whoSees(found, known);
      return {
        people: people.filter(({ id }, at) => people.findIndex((each) => each.id === id) === at),
      };
    },
  );

  app.post(
    '/erasures',
    described({
      id: 'erase',
      summary: 'Erase the content of ended tasks',
      body: requests.newErasure,
      gives: 'Erasure',
    }),
    async (request) => {
      const { roles } = callerOf(request, 'ListTasks', 'CancelTask');
      if (!roles.includes(OPERATOR_ROLE)) {
        throw new TaskError('forbidden', `Erasing is for the role ${OPERATOR_ROLE}.`);
      }
      return record.erase(parse(requests.newErasure, request.body, 'body'), api.viewerOf(request));
    },
  );

  // There is one chain for all agents, so no agent has an export of its own.
  if (only) return;
  app.get(
    '/export',
    described({
      id: 'exportRecord',
      summary: 'The record, ending in a signed checkpoint',
      query: requests.span,
      gives: { mediaType: 'application/x-ndjson' },
    }),
    async (request, reply) => {
      if (!seesAll(callerOf(request, 'ListTasks', 'GetTask')) || identityOf(request).agents) {
        const message =
          'An export has every task, so it is for operators and auditors of all agents.';
        throw new TaskError('forbidden', message);
      }
      const lines = record.export(parse(requests.span, request.query, 'query'));
      // Until the first line, a failure can still have its status.
      const { value: header } = await lines.next();
      return reply
        .type('application/x-ndjson')
        .send(Readable.from(textOf(header, lines, request.log)));
    },
  );
}

/** A failure ends it with a line that says why, in place of the checkpoint. */
async function* textOf(
  header: Line,
  lines: AsyncIterable<Line>,
  log: FastifyBaseLogger,
): AsyncGenerator<string> {
  yield `${JSON.stringify(header)}\n`;
  try {
    for await (const line of lines) yield `${JSON.stringify(line)}\n`;
  } catch (error) {
    yield `${JSON.stringify(toApiFailure(error, log).body)}\n`;
  }
}

/** A delegate is a program that speaks for people, and an auditor's role gives no part in a task. */
function declaredIn({ authentication }: Network): KnownPerson[] {
  if (!authentication) return [{ caller: OPERATOR }];
  const { auditorRoles = [] } = authentication;
  return credentialsOf(authentication)
    .filter(({ delegate }) => !delegate)
    .map((credential) => {
      const roles = credential.roles.filter((role) => !auditorRoles.includes(role));
      return { caller: { ...holderOf(credential), roles }, agents: credential.agents };
    });
}

/** Those who may answer come first. */
function whoSees({ task, viewers }: FoundTask, known: KnownPerson[]): Person[] {
  const open = task.status.state === 'input-required' ? task.status.round.requests : [];
  const people = known
    .filter((person) => mayReach(person, task.agent) && maySee(person.caller, viewers))
    .map(({ caller }): Person => {
      const { id, name, email } = caller;
      const mayAnswer = open.some((request) => !whyForbidden(request, caller, task.caller.id));
      return { id, name, email, mayAnswer };
    });
  const label = ({ id, name, email }: Person): string => name ?? email ?? id;
  return people.sort(
    (a, b) => Number(b.mayAnswer) - Number(a.mayAnswer) || label(a).localeCompare(label(b)),
  );
}
