/** The routes by which people join in a task, other than by answering it. */

import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import type { NewComment, NewMessage } from '../../core/api.js';
import type { Caller } from '../../core/caller.js';
import type { TaskService } from '../../tasks/service.js';
import { id, parse, remark } from '../schemas.js';

/** Who acts on which task. */
type Scope = (request: FastifyRequest) => { tasks: TaskService; taskId: string; caller: Caller };

const newMessage = z.strictObject({
  text: remark.regex(/\S/, 'Write something'),
  idempotencyKey: id,
}) satisfies z.ZodType<NewMessage>;

const newComment = newMessage
  .extend({ ask: z.boolean().optional(), key: id.optional(), roundId: id.optional() })
  .refine(
    ({ ask, key, roundId }) => ask || !(key ?? roundId),
    'key and roundId need ask: true',
  ) satisfies z.ZodType<NewComment>;

export function addInterventions(app: FastifyInstance, scopeOf: Scope): void {
  app.post('/tasks/:id/comments', async (request) => {
    const { tasks, taskId, caller } = scopeOf(request);
    return tasks.comment(taskId, parse(newComment, request.body, 'body'), caller);
  });
}
