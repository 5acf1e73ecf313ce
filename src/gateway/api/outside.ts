/** The routes for agents that run elsewhere. */

import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import type { NewOutcome, NewRequests, RequestsAcknowledgement } from '../../core/api.js';
import { CHANNELS } from '../../core/caller.js';
import { jsonBytes } from '../../core/json.js';
import { formatBytes, LIMITS } from '../../core/limits.js';
import { hasEnded } from '../../core/task.js';
import { responsesIn, rolesToAsk } from '../../tasks/outside.js';
import { untilRest, untilStatus } from '../../tasks/receipt.js';
import { limitedTo } from '../open-calls.js';
import { id, jsonObject, parse, remark } from '../schemas.js';
import { type ApiContext, callerOf, taskIdOf } from './context.js';
import { acknowledge } from './interventions.js';
import { described } from './openapi.js';
import { newTask } from './requests.js';

/** How long a caller waits for a worker to open the round, so that it can be answered at once. */
const OPENING_SECS = 2.5;
const TEN_YEARS_SECS = 315_360_000;

const words = z.string().regex(/\S/, 'Write something');
const timeoutSecs = z.number().int().min(1).max(TEN_YEARS_SECS).optional();
const webAddress = z.url({ protocol: /^https?$/, error: 'Expected an http or https address' });

const preview = z
  .union(
    [
      z.string(),
      z.strictObject({ text: z.string(), mediaType: id.optional() }),
      z.strictObject({ file: id }),
    ],
    'Expected text, { text, mediaType } or { file }',
  )
  .optional();

const common = {
  key: id.refine((key) => key !== '__proto__', 'No answer could name this key'),
  roles: z.array(id).min(1).max(100).optional(),
  channels: z.array(z.enum(CHANNELS)).min(1).max(CHANNELS.length).optional(),
  timeoutSecs,
};

const request = z.discriminatedUnion('kind', [
  z.strictObject({
    ...common,
    kind: z.literal('approval'),
    tool: id,
    args: jsonObject.optional(),
    prompt: words.optional(),
    decisions: z
      .array(z.enum(['approve', 'edit', 'reject', 'respond']))
      .min(1)
      .optional(),
    schema: jsonObject.optional(),
    quorum: z.number().int().min(1).max(100).optional(),
    preview,
    onApprove: words.optional(),
    onReject: words.optional(),
  }),
  z.strictObject({
    ...common,
    kind: z.literal('question'),
    prompt: words,
    options: z.array(z.string()).optional(),
    preview,
  }),
  z.strictObject({ ...common, kind: z.literal('form'), prompt: words, schema: jsonObject }),
  z.strictObject({ ...common, kind: z.literal('url'), prompt: words, url: webAddress }),
]);

const newRequests = newTask.omit({ text: true }).extend({
  title: words.max(LIMITS.taskMessageBytes).optional(),
  timeoutSecs,
  conversation: z
    .array(
      z.strictObject({ role: z.enum(['system', 'user', 'assistant', 'tool']), text: z.string() }),
    )
    .refine(
      (messages) => jsonBytes(messages) <= LIMITS.conversationBytes,
      `Larger than the limit of ${formatBytes(LIMITS.conversationBytes)}`,
    )
    .optional(),
  requests: z
    .array(request)
    .min(1)
    .max(LIMITS.turnCalls)
    .refine(
      (requests) => new Set(requests.map(({ key }) => key)).size === requests.length,
      'Each key must differ',
    ),
  webhook: z
    .strictObject({
      url: webAddress,
      token: z
        .string()
        .regex(/^[ -~]+$/)
        .optional(),
    })
    .optional(),
  waitSecs: z.number().min(0).max(LIMITS.requestWaitSecs).optional(),
}) satisfies z.ZodType<NewRequests>;

const newOutcome = z.strictObject({
  key: id,
  outcome: remark.regex(/\S/, 'Write something'),
  idempotencyKey: id.optional(),
}) satisfies z.ZodType<NewOutcome>;

export function addOutsideRoutes(app: FastifyInstance, api: ApiContext): void {
  const { service, openCalls } = api.deps;

  app.post(
    '/requests',
    described({
      id: 'ask',
      summary: 'Ask people, for an agent that runs elsewhere',
      body: newRequests,
      gives: 'RequestsAcknowledgement',
    }),
    async (request, reply): Promise<RequestsAcknowledgement> => {
      const caller = callerOf(request, 'SendMessage');
      rolesToAsk(service.network, caller);
      const body = parse(newRequests, request.body, 'body');
      if (body.webhook) callerOf(request, 'CreateTaskPushNotificationConfig');
      const tasks = api.tasksFor(request);
      let receipt = await tasks.ask(api.oneOf(api.agentsFor(request, body.agent)), body, caller);
      const open = openCalls.of(reply.raw);
      if (body.waitSecs) openCalls.countStream(open);
      receipt = body.waitSecs
        ? await untilStatus(receipt, hasEnded, limitedTo(body.waitSecs, open))
        : await untilRest(receipt, limitedTo(OPENING_SECS, open));
      const task = tasks.asReadBy(caller, receipt.task);
      return { ...acknowledge(receipt), task, responses: responsesIn(task) };
    },
  );

  app.post(
    '/tasks/:id/outcomes',
    described({
      id: 'reportOutcome',
      summary: 'Report what came of an outside request',
      body: newOutcome,
      gives: 'Acknowledgement',
    }),
    async (request) => {
      const caller = callerOf(request, 'SendMessage');
      const outcome = parse(newOutcome, request.body, 'body');
      return api.tasksFor(request).reportOutcome(taskIdOf(request), outcome, caller);
    },
  );
}
