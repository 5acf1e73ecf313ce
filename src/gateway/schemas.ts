/** Shapes that every way into the gateway shares. */

import type { FastifyBodyParser } from 'fastify';
import { z } from 'zod';
import {
  hasProtoKey,
  isObject,
  type JsonObject,
  jsonBytes,
  nestedDeeperThan,
} from '../core/json.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import { inexactNumberIn, whyInexact } from '../core/numbers.js';
import type { Reply } from '../core/reply.js';
import { TaskError } from '../tasks/errors.js';

const MAX_PROBLEMS = 5;

export const id = z.string().min(1).max(LIMITS.idLength);

/** What comes out of `JSON.parse` is JSON all the way down, so only the top is looked at. */
export const jsonObject = z
  .custom<JsonObject>(isObject, 'Expected a JSON object')
  .meta({ type: 'object' });

export const metadata = jsonObject.refine(
  (value) => jsonBytes(value) <= LIMITS.metadataBytes,
  `Larger than the limit of ${formatBytes(LIMITS.metadataBytes)}`,
);

/** A comment, a steering message or a note on an approval. */
export const remark = z
  .string()
  .refine(
    (text) => Buffer.byteLength(text) <= LIMITS.taskMessageBytes,
    `Longer than the limit of ${formatBytes(LIMITS.taskMessageBytes)}`,
  );

/** Strict, so that `approve` with `args` is never taken for consent to the unedited call. */
const response = z.discriminatedUnion('action', [
  z.strictObject({ action: z.literal('respond'), text: z.string() }),
  z.strictObject({
    action: z.literal('approve'),
    text: remark.optional(),
    always: z.boolean().optional(),
  }),
  z.strictObject({ action: z.literal('edit'), args: jsonObject }),
  z.strictObject({ action: z.literal('reject'), text: z.string().optional() }),
  z.strictObject({ action: z.literal('accept'), content: jsonObject.optional() }),
  z.strictObject({ action: z.literal('decline') }),
  z.strictObject({ action: z.literal('cancel') }),
]);

export const pinnedResponses = z.object({
  roundId: id,
  responses: z.record(z.string(), response),
}) satisfies z.ZodType<Pick<Reply, 'roundId' | 'responses'>>;

/** Comes before any schema, which would recurse as deep as the value does. */
export function refuseUnsafeJson(value: unknown): void {
  if (nestedDeeperThan(LIMITS.jsonDepth, value)) {
    throw new TaskError('invalid', `JSON may be nested ${LIMITS.jsonDepth} deep at most.`);
  }
  if (hasProtoKey(value)) throw new TaskError('invalid', 'JSON may not have the key __proto__.');
}

/** Throws an `invalid` error that names each field at fault. */
export function parse<T>(schema: z.ZodType<T>, value: unknown, what: string): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) => `${[what, ...path].join('.')}: ${message}`);
  throw new TaskError('invalid', problems.join('; '));
}

/** Parses a body as JSON, and refuses one with a number that this would change. */
export function exactJson(parseJson: FastifyBodyParser<string>): FastifyBodyParser<string> {
  return (request, body, done) =>
    parseJson(request, body, (error, value) => {
      const inexact = error ? undefined : inexactNumberIn(body);
      done(inexact ? new TaskError('invalid', whyInexact(inexact)) : error, value);
    });
}
