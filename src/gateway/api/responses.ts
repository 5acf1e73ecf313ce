/** What the routes give, for the OpenAPI document. The compiler holds each to its type, and a test to real answers. */

import { z } from 'zod';
import type * as api from '../../core/api.js';
import { REQUEST_OUTCOMES } from '../../core/api.js';
import { ENTRY_TYPES } from '../../core/audit.js';
import type * as callers from '../../core/caller.js';
import { CHANNELS } from '../../core/caller.js';
import type * as files from '../../core/files.js';
import type { Json } from '../../core/json.js';
import type * as outside from '../../core/outside.js';
import type * as rounds from '../../core/round.js';
import type * as tasks from '../../core/task.js';
import { jsonObject } from '../schemas.js';

const text = z.string();
const texts = z.array(text);
const count = z.number();
const time = z.iso.datetime();
const flag = z.boolean().optional();
const mark = z.literal(true).optional();
const json = z.custom<Json>();
const kind = z.enum(['question', 'approval', 'form', 'url']);
const tokens = { inputTokens: count, outputTokens: count, cachedInputTokens: count };
const durations = { count, medianSecs: count, p90Secs: count, longestSecs: count };

export const Caller = z.object({
  id: text,
  roles: texts,
  auditor: mark,
  user: text.optional(),
  via: text.optional().describe('The delegate credential that speaks for this user.'),
  name: text.optional(),
  email: text.optional(),
}) satisfies z.ZodType<callers.Caller>;

export const FileRef = z.object({
  id: text.describe('The SHA-256 of its bytes, in hex.'),
  name: text,
  mediaType: text,
  size: count,
  tool: text.optional(),
  restricted: mark,
}) satisfies z.ZodType<files.FileRef>;

const preview = z.object({ mediaType: text, text, file: FileRef.optional() }).optional();

const request = {
  key: text,
  prompt: text,
  roles: texts.optional(),
  channels: z.array(z.enum(CHANNELS)).optional(),
  expiresAt: time.optional(),
  onTimeout: z.enum(['fail', 'continue']).optional(),
  from: z.object({ agent: text, taskId: text }).optional(),
  route: z.object({ roundId: text, key: text, agent: text, chain: texts }).optional(),
  remote: z.object({ name: text, origin: text }).optional(),
};

export const RoundRequest = z.discriminatedUnion('kind', [
  z.object({
    ...request,
    kind: z.literal('question'),
    options: texts.optional(),
    tool: text.optional(),
    args: jsonObject.optional(),
    preview,
  }),
  z.object({
    ...request,
    kind: z.literal('approval'),
    tool: text,
    args: jsonObject,
    decisions: z.array(z.enum(['approve', 'edit', 'reject', 'respond'])),
    schema: jsonObject,
    fixed: texts.optional(),
    preview,
    onApprove: text.optional(),
    onReject: text.optional(),
    reason: z.enum(['outcome-unknown', 'budget']).optional(),
    askedAgain: text.optional(),
    roles: texts,
    quorum: count,
    excludeRequester: flag,
    excludeCredential: text.optional(),
    budgetOf: text.optional(),
    alsoExcluded: texts.optional(),
    approvedBy: texts.optional(),
    standing: flag,
    alwaysBy: texts.optional(),
  }),
  z.object({ ...request, kind: z.literal('form'), schema: jsonObject, secrets: texts.optional() }),
  z.object({ ...request, kind: z.literal('url'), url: text }),
]) satisfies z.ZodType<rounds.RoundRequest>;

const ACTIONS = ['approve', 'edit', 'reject', 'respond', 'accept', 'decline', 'cancel'] as const;

export const Round = z.object({
  roundId: text,
  expiresAt: time.optional(),
  requests: z.array(RoundRequest).describe('What is still open.'),
  settled: z
    .array(
      z.union([
        z.object({ key: text, action: z.enum(ACTIONS), by: texts }),
        z.object({ key: text, action: z.enum(['expired', 'withdrawn']) }),
      ]),
    )
    .optional(),
}) satisfies z.ZodType<rounds.Round>;

const response = z.union([z.object({ text }), z.object({ data: json })]);

export const Status = z.discriminatedUnion('state', [
  z.object({ at: time, state: z.literal('submitted') }),
  z.object({
    at: time,
    state: z.literal('working'),
    message: text.optional(),
    waiting: z
      .object({ tool: text, label: text, since: time, expiresAt: time.optional() })
      .optional(),
  }),
  z.object({ at: time, state: z.literal('input-required'), round: Round }),
  z.object({ at: time, state: z.literal('completed'), response }),
  z.object({ at: time, state: z.enum(['failed', 'rejected']), message: text }),
  z.object({ at: time, state: z.literal('canceled'), message: text.optional() }),
]) satisfies z.ZodType<tasks.Status>;

export const Task = z.object({
  taskId: text,
  contextId: text,
  agent: text,
  title: text,
  createdAt: time,
  caller: Caller,
  metadata: jsonObject,
  status: Status,
  outside: z.enum(['request', 'call', 'message']).optional(),
  files: z.array(FileRef).optional(),
  parentId: text.optional(),
  chain: texts.optional(),
  remote: request.remote,
  retryOf: text.optional(),
  retriedBy: texts.optional(),
  assignee: text.optional(),
  assigneeName: text.optional(),
  grants: z.array(z.object({ tool: text, by: texts, at: time })).optional(),
  usage: z.object({ ...tokens, estimated: mark }).optional(),
  costUsd: count.optional(),
}) satisfies z.ZodType<tasks.Task>;

export const AuditEntry = z
  .looseObject({
    type: z.enum([...ENTRY_TYPES, 'chain.resumed']),
    at: time,
    actor: text,
    via: text.optional(),
    actorName: text.optional(),
    actorEmail: text.optional(),
    channel: z.enum(CHANNELS).optional(),
    roundId: text.optional(),
    request: RoundRequest.optional(),
    tool: text.optional(),
    outcome: text.optional(),
  })
  .describe('Each type has further fields of its own.');

export const TaskDetail = Task.extend({
  message: text,
  trail: z.array(AuditEntry),
  forbidden: z
    .record(text, text)
    .describe('By key: why the caller may not answer an open request.'),
  oversees: z.boolean(),
  readOnly: flag,
  runUrl: text.optional(),
  archived: flag,
}) satisfies z.ZodType<Omit<api.TaskDetail, 'trail'>>;

export const TaskPage = z.object({
  tasks: z.array(Task),
  total: count,
  totalIsCapped: flag,
  nextPageToken: text.optional(),
  previousPageToken: text.optional(),
  catchingUp: flag,
}) satisfies z.ZodType<tasks.TaskPage>;

export const TaskTree = z.object({
  tasks: z.array(Task),
  isCut: mark,
}) satisfies z.ZodType<api.TaskTree>;

export const TaskEvent = z.discriminatedUnion('type', [
  z.object({ type: z.literal('task'), task: Task }),
  z.object({ type: z.literal('status'), status: Status }),
  z.object({ type: z.literal('text'), text, append: z.boolean() }),
  z.object({ type: z.literal('file'), file: FileRef }),
  z.object({ type: z.literal('progress') }),
  z.object({ type: z.literal('response'), response, append: z.boolean() }),
]) satisfies z.ZodType<api.TaskEvent>;

export const ChangeEvent = z.object({
  type: z.literal('changed'),
}) satisfies z.ZodType<api.ChangeEvent>;

export const Acknowledgement = z.object({
  task: Task,
  repeat: flag.describe('It had been received before, and changed nothing this time.'),
  queued: flag.describe('It is stored, and no worker has acted on it yet.'),
}) satisfies z.ZodType<api.Acknowledgement>;

export const SteeringAcknowledgement = Acknowledgement.extend({
  running: text.optional(),
}) satisfies z.ZodType<api.SteeringAcknowledgement>;

export const CommentAcknowledgement = Acknowledgement.extend({
  commentId: text,
}) satisfies z.ZodType<api.CommentAcknowledgement>;

export const OutsideResponse = z
  .discriminatedUnion('action', [
    z.object({ action: z.enum(['approve', 'reject']), text: text.optional(), by: texts }),
    z.object({ action: z.literal('edit'), args: jsonObject, by: texts }),
    z.object({ action: z.literal('respond'), text, by: texts }),
    z.object({ action: z.literal('accept'), content: jsonObject.optional(), by: texts }),
    z.object({ action: z.enum(['decline', 'cancel', 'expired']), by: texts }),
  ])
  .describe('Only approve and edit are consent.') satisfies z.ZodType<outside.OutsideResponse>;

export const RequestsAcknowledgement = Acknowledgement.extend({
  responses: z.record(text, OutsideResponse).optional().describe('By key, once it has completed.'),
}) satisfies z.ZodType<api.RequestsAcknowledgement>;

const service = z.object({ name: text, version: text, description: text.optional() });

export const Session = z.object({
  agent: service,
  caller: Caller,
  authenticated: z.boolean(),
}) satisfies z.ZodType<api.Session>;

export const AgentList = z.object({
  agents: z.array(service.extend({ acceptsTasks: z.boolean(), outsideOnly: mark })),
}) satisfies z.ZodType<api.AgentList>;

export const PeopleList = z.object({
  people: z.array(
    Caller.pick({ id: true, name: true, email: true }).extend({ mayAnswer: z.boolean() }),
  ),
}) satisfies z.ZodType<api.PeopleList>;

export const TranscriptPage = z.object({
  entries: z.array(z.looseObject({ role: z.enum(['user', 'assistant', 'tool']) })),
  next: count.describe('The `from` of the next page. More is there if it is below `length`.'),
  length: count,
  turns: count,
  usage: z.object(tokens).partial({ cachedInputTokens: true }),
}) satisfies z.ZodType<Omit<api.TranscriptPage, 'entries'>>;

export const AuditPage = z.object({
  entries: z.array(AuditEntry.extend({ taskId: text, agent: text, title: text.optional() })),
  nextPageToken: text.optional(),
});

const outcomes = Object.fromEntries(REQUEST_OUTCOMES.map((name) => [name, count]));
const subject = { agent: text, kind, tool: text.optional() };

export const Insights = z.object({
  from: time,
  to: time,
  requests: z.array(
    z.object({
      ...subject,
      ...(outcomes as Record<api.RequestOutcome, typeof count>),
      total: count,
      medianSecs: count.optional(),
    }),
  ),
  timeToAnswer: z.object({
    byPerson: z.array(z.object({ person: text, name: text.optional(), ...durations })),
    byRole: z.array(z.object({ role: text, ...durations })),
  }),
  waiting: z.array(z.object({ ...subject, roles: texts, ...durations })),
  usage: z.array(
    z.object({ agent: text, tasks: count, ...tokens, costUsd: count.optional(), unpriced: count }),
  ),
}) satisfies z.ZodType<api.Insights>;

export const ScheduleList = z.object({
  schedules: z.array(
    z.object({
      agent: text,
      name: text,
      cron: text,
      timezone: text,
      message: text,
      overlap: z.enum(['skip', 'allow']),
      next: z.array(time),
      last: time.optional(),
      paused: flag,
    }),
  ),
}) satisfies z.ZodType<api.ScheduleList>;

export const Erasure = z.object({
  erased: texts,
  live: texts,
  remaining: count,
}) satisfies z.ZodType<api.Erasure>;

export const ApiError = z.object({
  error: z.object({
    code: z.enum([
      'invalid',
      'unauthenticated',
      'forbidden',
      'not-found',
      'closed',
      'not-cancelable',
      'not-accepting',
      'too-large',
      'rate-limited',
      'unavailable',
      'internal',
    ]),
    message: text,
  }),
}) satisfies z.ZodType<api.ApiError>;
