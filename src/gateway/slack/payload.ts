/** The parts of Slack's interactions that are read here. */

import { z } from 'zod';
import { DIALOGS } from '../../channels/slack/message.js';
import { id } from '../schemas.js';

const pin = z.object({ taskId: id, createdAt: z.string(), roundId: id, key: z.string() });

function inJson<T>(schema: z.ZodType<T>) {
  return z.preprocess((text) => (typeof text === 'string' ? parseJson(text) : undefined), schema);
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

const origin = {
  user: z.object({ id, team_id: id.optional() }),
  team: z.object({ id }).nullish(),
  enterprise: z.object({ id }).nullish(),
};

const click = z.object({
  type: z.literal('block_actions'),
  ...origin,
  trigger_id: z.string(),
  container: z.object({ channel_id: id }),
  actions: z.tuple([z.object({ action_id: id, action_ts: id, value: inJson(pin) })]),
});

const option = z.object({ value: z.string() });
const entered = z.object({
  value: z.string().nullish(),
  selected_option: option.nullish(),
  selected_options: z.array(option).optional(),
});

const submission = z.object({
  type: z.literal('view_submission'),
  ...origin,
  view: z.object({
    id,
    callback_id: z.enum(DIALOGS),
    private_metadata: inJson(pin.extend({ channel: id })),
    state: z.object({ values: z.record(z.string(), z.record(z.string(), entered)) }),
  }),
});

export const interaction = z.discriminatedUnion('type', [click, submission]);

export type Click = z.output<typeof click>;
export type Submission = z.output<typeof submission>;
