/** The routes by which people join in a task, other than by answering it. */

import type { FastifyInstance } from 'fastify';
import { z } from 'zod';
import type {
  Acknowledgement,
  NewComment,
  NewMessage,
  SteeringAcknowledgement,
} from '../../core/api.js';
import type { Receipt } from '../../tasks/receipt.js';
import { id, parse, remark } from '../schemas.js';
import { type ApiContext, answererOf, callerOf, taskIdOf } from './context.js';
import { described } from './openapi.js';

const newMessage = z.strictObject({
  text: remark.regex(/\S/, 'Write something'),
  idempotencyKey: id,
}) satisfies z.ZodType<NewMessage>;

export const newComment = newMessage
  .extend({ ask: z.boolean().optional(), key: id.optional(), roundId: id.optional() })
  .refine(
    ({ ask, key, roundId }) => ask || !(key ?? roundId),
    'key and roundId need ask: true',
  ) satisfies z.ZodType<NewComment>;

/** A failure has one retry whatever the key, so it is taken only for the sake of habit. */
const newRetry = z.strictObject({ idempotencyKey: id.optional() }).optional();

export function addInterventions(app: FastifyInstance, api: ApiContext): void {
  app.post(
    '/tasks/:id/comments',
    described({
      id: 'comment',
      summary: 'Comment on a task, or ask its agent why',
      body: newComment,
      gives: 'CommentAcknowledgement',
    }),
    async (request) => {
      const caller = answererOf(request);
      const comment = parse(newComment, request.body, 'body');
      return api.tasksFor(request).comment(taskIdOf(request), comment, caller);
    },
  );

  app.post(
    '/tasks/:id/messages',
    described({
      id: 'steer',
      summary: "Send a message to a task's model",
      body: newMessage,
      gives: 'SteeringAcknowledgement',
    }),
    async (request): Promise<SteeringAcknowledgement> => {
      const caller = callerOf(request, 'SendMessage');
      const message = parse(newMessage, request.body, 'body');
      const receipt = await api.tasksFor(request).steer(taskIdOf(request), message, caller);
      return { ...acknowledge(receipt), running: receipt.running };
    },
  );

  app.delete(
    '/tasks/:id/grants/:tool',
    described({
      id: 'revokeGrant',
      summary: 'Revoke a standing approval',
      gives: 'Acknowledgement',
    }),
    async (request) => {
      const caller = callerOf(request, 'SendMessage');
      const { tool } = parse(z.object({ tool: id }), request.params, 'path');
      return acknowledge(await api.tasksFor(request).revoke(taskIdOf(request), tool, caller));
    },
  );

  app.post(
    '/tasks/:id/retry',
    described({
      id: 'retry',
      summary: 'Start a task that goes on from a failed one',
      body: newRetry,
      gives: 'Acknowledgement',
    }),
    async (request) => {
      const caller = callerOf(request, 'SendMessage');
      parse(newRetry, request.body, 'body');
      const agents = api.agentsFor(request);
      return acknowledge(await api.tasksFor(request).retry(taskIdOf(request), agents, caller));
    },
  );
}

export function acknowledge({ task, repeat, queued }: Receipt): Acknowledgement {
  return { task, ...(repeat && { repeat }), ...(queued && { queued }) };
}
