/** The routes that list schedules, and start one's task out of turn. */

import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import type { Config } from '../../agents/config.js';
import { seesAll } from '../../core/access.js';
import type { Acknowledgement, NewScheduledRun, ScheduleList } from '../../core/api.js';
import { OPERATOR_ROLE } from '../../core/caller.js';
import type { Schedule } from '../../core/protocol.js';
import { listed, oneLine } from '../../core/text.js';
import { TaskError } from '../../tasks/errors.js';
import { callerOfSchedule, messageOfSchedule } from '../../tasks/schedules.js';
import { id, parse } from '../schemas.js';

import { type ApiContext, callerOf } from './context.js';
import { described } from './openapi.js';

const agent = id.optional();
const listing = z.strictObject({ agent });
const newRun = z.strictObject({ agent, idempotencyKey: id }) satisfies z.ZodType<NewScheduledRun>;

export function addScheduleRoutes(app: FastifyInstance, api: ApiContext): void {
  const { tasks } = api.deps;

  app.get(
    '/schedules',
    described({
      id: 'listSchedules',
      summary: 'The schedules, with their next times',
      query: listing,
      gives: 'ScheduleList',
    }),
    async (request): Promise<ScheduleList> => {
      if (!seesAll(callerOf(request, 'ListTasks'))) {
        throw new TaskError('forbidden', 'Schedules are for operators and auditors.');
      }
      const query = parse(listing, request.query, 'query');
      return { schedules: await tasks.schedules(api.agentsFor(request, query.agent)) };
    },
  );

  app.post(
    '/schedules/:name/runs',
    described({
      id: 'runSchedule',
      summary: "Start a schedule's task now",
      body: newRun,
      gives: 'Acknowledgement',
    }),
    async (request): Promise<Acknowledgement> => {
      const caller = callerOf(request, 'SendMessage');
      if (!caller.roles.includes(OPERATOR_ROLE)) {
        throw new TaskError('forbidden', 'Only an operator may run a schedule.');
      }
      const { name } = parse(z.object({ name: id }), request.params, 'path');
      const body = parse(newRun, request.body, 'body');
      const [owner, schedule] = scheduleNamed(name, api.agentsFor(request, body.agent));
      const message = messageOfSchedule(schedule, JSON.stringify([caller.id, body.idempotencyKey]));
      const { task, repeat } = await tasks.start(owner, message, callerOfSchedule(name, caller.id));
      return { task, ...(repeat && { repeat }) };
    },
  );
}

function scheduleNamed(name: string, agents: Config[]): readonly [Config, Schedule] {
  const all = agents.flatMap((each) =>
    (each.schedules ?? []).map((schedule) => [each, schedule] as const),
  );
  const [found, ...others] = all.filter(([, schedule]) => schedule.name === name);
  if (!found) {
    const names = [...new Set(all.map(([, schedule]) => schedule.name))];
    const advice = names.length > 0 ? `Name ${listed(names, 'or')}.` : 'There are none.';
    throw new TaskError('not-found', `There is no schedule "${oneLine(name, 100)}". ${advice}`);
  }
  if (others.length === 0) return found;
  const owners = [found, ...others].map(([owner]) => owner.name);
  throw new TaskError(
    'invalid',
    `Several agents have that schedule. Name ${listed(owners, 'or')}.`,
  );
}
