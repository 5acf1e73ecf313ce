/** A2A 1.0 as JSON: what clients may send. The SDK's own readers accept almost anything. */

import { ContentTypeNotSupportedError } from '@a2a-js/sdk/errors';
import { z } from 'zod';
import { isText, mediaTypeOf, SHOWN_TYPES } from '../../core/files.js';
import { isObject, type Json } from '../../core/json.js';
import { LIMITS } from '../../core/limits.js';
import type { Part } from '../../core/task.js';
import { TaskError } from '../../tasks/errors.js';
import type { ReplyContent } from '../../tasks/reply.js';
import { id, metadata, parse, pinnedResponses } from '../schemas.js';

/** A protobuf message in JSON: fields may go by their snake_case names, and `null` means unset. */
export function protoMessage<Shape extends z.ZodRawShape>(shape: Shape) {
  return z.preprocess((value) => {
    if (!isObject(value)) return value;
    const fields = Object.entries(value).filter(([, field]) => field !== null);
    return Object.fromEntries(fields.map(([name, field]) => [camelCase(name), field]));
  }, z.object(shape));
}

function camelCase(name: string): string {
  return name.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

/** Protobuf cannot tell an empty string from an absent one. */
export const optionalId = z.preprocess(
  (value) => (value === '' ? undefined : value),
  id.optional(),
);

/** Protobuf's JSON may give a number as text, and a query string always does. */
export function integer(schema: z.ZodInt) {
  return z.preprocess(
    (value) => (typeof value === 'string' && /^-?\d+$/.test(value) ? Number(value) : value),
    schema,
  );
}

export const historyLength = integer(z.int().nonnegative()).optional();

const part = protoMessage({
  text: z.string().optional(),
  raw: z
    .string()
    .regex(/^[\w+/-]*={0,2}$/, 'Expected base64')
    .optional(),
  url: z.string().optional(),
  data: z.custom<Json>().optional(),
  filename: z.string().optional(),
  mediaType: z.string().optional(),
}).refine(
  ({ text, raw, url, data }) =>
    [text, raw, url, data].filter((each) => each !== undefined).length === 1,
  'Expected exactly one of text, raw, url and data',
);

export const sendMessageRequest = protoMessage({
  message: protoMessage({
    messageId: id,
    contextId: optionalId,
    taskId: optionalId,
    role: z.literal(['ROLE_USER', 1], 'Expected ROLE_USER'),
    parts: z.array(part).min(1),
    metadata: metadata.optional(),
  }),
  configuration: protoMessage({
    returnImmediately: z.boolean().optional(),
    historyLength,
    taskPushNotificationConfig: z.unknown().optional(),
  }).optional(),
});

export type SendMessageRequest = z.infer<typeof sendMessageRequest>;

export const taskRequest = protoMessage({ id, historyLength });

type RequestPart = z.infer<typeof part>;

/** The parts of a first message, as the model will get them. */
export function readParts(parts: RequestPart[]): Part[] {
  const read = parts.map(readPart);
  if (read.every((each) => 'text' in each && each.text.trim() === '')) {
    throw new TaskError('invalid', 'The message is empty. Say what the agent should do.');
  }
  return read;
}

/** A data part is a reply to a round, and text beside it is only a caption. */
export function readAnswer(parts: RequestPart[]): ReplyContent {
  const read = parts.map(readPart);
  if (read.some((each) => 'raw' in each)) {
    throw new ContentTypeNotSupportedError(
      'A reply is text or a data part. It cannot hold a file.',
    );
  }
  const [data, ...more] = read.filter((each) => 'data' in each);
  if (more.length > 0) throw new TaskError('invalid', 'A reply has one data part at most.');
  if (data) return parse(pinnedResponses, data.data, 'data');
  return { text: read.map((each) => ('text' in each ? each.text : '')).join('\n') };
}

export function readSteering(parts: RequestPart[]): string {
  const texts = parts.map(({ text }) => text);
  if (!texts.includes(undefined)) return texts.join('\n');
  throw new ContentTypeNotSupportedError('A steering message is text, and nothing else.');
}

function readPart({ text, data, raw, filename, mediaType = '' }: RequestPart): Part {
  if (text !== undefined) return { text };
  if (data !== undefined) return { data };
  const type = mediaTypeOf(filename ?? '', mediaType);
  if (raw === undefined || !(SHOWN_TYPES.includes(type) || isText(type))) {
    throw new ContentTypeNotSupportedError(
      `This agent takes text, data, and files given inline: text files, and ${SHOWN_TYPES.join(', ')}.`,
    );
  }
  if ((filename?.length ?? 0) > LIMITS.fileNameLength) {
    throw new TaskError(
      'invalid',
      `A file's name is limited to ${LIMITS.fileNameLength} characters.`,
    );
  }
  // Protobuf allows the URL-safe alphabet too, and providers do not.
  const base64 = Buffer.from(raw, 'base64').toString('base64');
  return { raw: base64, mediaType: type, ...(filename && { filename }) };
}
