/** The shapes of the tools and hooks that users write, in a module or in a definition. */

import { z } from 'zod';
import { CHANNELS } from '../../core/caller.js';
import type { HookCall } from '../../core/hooks.js';
import { isObject } from '../../core/json.js';
import type { TaskContext } from '../../core/task.js';
import type { Schema } from '../authoring/schema.js';
import type { RunContext } from '../authoring/tool.js';
import { nearest } from '../manifest/report.js';

type CallCheck = (args: Record<string, unknown>, task: TaskContext) => unknown;
export type Hook = (event: HookCall['event']) => unknown;

/** What every provider takes as a tool's name. */
export const TOOL_NAME = /^[a-zA-Z0-9_-]{1,64}$/;

const DAY_SECS = 24 * 3600;
const seconds = z
  .number()
  .positive()
  .max(3650 * DAY_SECS)
  .optional();
const onTimeout = z.enum(['fail', 'continue']).optional();
const flag = z.boolean().optional();

const approvalShape = exactly({
  decisions: z
    .array(z.enum(['approve', 'edit', 'reject', 'respond']))
    .min(1)
    .optional(),
  roles: z.array(z.string().min(1)).min(1).optional(),
  quorum: z.int().min(1).optional(),
  excludeRequester: flag,
  exclude_requester: flag,
  standing: flag,
  channels: z.array(z.enum(CHANNELS)).min(1).optional(),
  timeoutSecs: seconds,
  timeout_secs: seconds,
  onTimeout,
  on_timeout: onTimeout,
  when: callable<CallCheck>().optional(),
  describe: callable<CallCheck>().optional(),
});

export const toolShape = exactly({
  name: z.string().regex(TOOL_NAME, 'providers take up to 64 letters, digits, "_" and "-"'),
  description: z.string(),
  parameters: z
    .custom<Schema>(
      (value) => isObject(value) || '~standard' in Object(value),
      'expected a zod object or a JSON Schema',
    )
    .default({ type: 'object', additionalProperties: false }),
  ask: z.record(z.string(), exactly({ prompt: z.string().min(1), secret: flag })).optional(),
  needs: z.record(z.string(), z.string()).optional(),
  approval: z
    .preprocess(
      (value) => (typeof value === 'boolean' ? (value ? {} : undefined) : value),
      approvalShape.optional(),
    )
    .optional(),
  final: flag,
  idempotent: flag,
  timeoutSecs: z
    .number()
    .positive()
    .max(7 * DAY_SECS)
    .optional(),
  run: callable<(args: Record<string, unknown>, context: RunContext) => unknown>().optional(),
});

const hook = callable<Hook>().optional();
const hooks = { onTaskStart: hook, onInference: hook, onToolCall: hook, onTaskEnd: hook };

export const hooksShape = exactly(hooks).refine((given) => Object.values(given).some(Boolean), {
  message: `it has none of ${Object.keys(hooks).join(', ')}`,
  when: ({ issues }) => issues.length === 0,
});

/** Passes the function through as it is, where `z.function()` would wrap it. */
export function callable<F>(): z.ZodType<F> {
  return z.custom<F>((value) => typeof value === 'function', 'expected a function');
}

/** Refuses unknown keys, and lists the known ones: a typo must never remove a gate. */
export function exactly<Shape extends z.ZodRawShape>(
  shape: Shape,
): z.ZodObject<Shape, z.core.$strict> {
  const known = Object.keys(shape);
  return z.strictObject(shape, {
    error(issue) {
      if (issue.code !== 'unrecognized_keys') return undefined;
      const meant = issue.keys.map((key) => nearest(key, known));
      const advice = meant.every(({ likely }) => likely)
        ? ` (did you mean ${meant.map(({ word }) => word).join(', ')}?)`
        : `; the keys are ${known.join(', ')}`;
      return `unknown key ${quoted(issue.keys)}${advice}`;
    },
  });
}

/** Throws an error whose message is the problems, on one line. */
export function parseShape<T>(schema: z.ZodType<T>, value: unknown): T {
  const parsed = schema.safeParse(value);
  if (parsed.success) return parsed.data;
  const problems = parsed.error.issues.map(({ path, message }) =>
    path.length > 0 ? `${path.join('.')}: ${message}` : message,
  );
  throw new Error(problems.join('; '));
}

export function quoted(names: readonly string[]): string {
  return names.map((name) => JSON.stringify(name)).join(', ');
}
