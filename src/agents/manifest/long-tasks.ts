/** The keys for tasks that run long: their shapes, and the settings that they become. */

import { z } from 'zod';
import { OPERATOR_ROLE } from '../../core/caller.js';
import type { CompactionSettings, Price } from '../config.js';
import {
  decimal,
  flag,
  integer,
  list,
  literal,
  matching,
  oneOf,
  section,
  someOf,
  text,
  timeZone,
} from './values.js';

const usdPerMillion = decimal(
  'a number of USD for a million tokens, such as 0.25',
  (usd) => usd >= 0,
);

export const price = section({
  input: usdPerMillion.describe('USD for a million tokens that the model reads.'),
  output: usdPerMillion.describe('USD for a million tokens that it writes.'),
  cached_input: usdPerMillion.optional().describe('Read from the cache. Absent: as input.'),
  cache_write: usdPerMillion.optional().describe('Written to the cache. Absent: as input.'),
})
  .optional()
  .describe("Absent: the model's list price, if that is known.");

export const context = section({
  max_tokens: integer(1)
    .optional()
    .describe('Absent: a conversation is compacted only once the provider refuses it.'),
})
  .optional()
  .describe('How much the model may be sent.');

/** A manifest names the model that summarises, and code gives it. */
export function compactionWith<Keys extends z.ZodRawShape>(keys: Keys) {
  const settings = section({
    threshold: decimal(
      'a share above 0 and up to 1, such as 0.8',
      (share) => share > 0 && share <= 1,
    )
      .optional()
      .describe('The share of context.max_tokens past which to compact. Absent: 0.8.'),
    system_prompt: literal.optional().describe('How a summary is to be written.'),
    price,
    ...keys,
  });
  return z
    .union([flag, settings], 'false, or a mapping with keys such as threshold')
    .optional()
    .describe('How older turns are summarised. With false, they never are.');
}

export const compaction = compactionWith({
  model: text.optional().describe('The model that writes summaries. Absent: inference.model.'),
  system_prompt_file: text.optional().describe('A file that says how a summary is to be written.'),
});

export const budget = section({
  usd: decimal('an amount of USD above 0, such as 2.50', (usd) => usd > 0)
    .optional()
    .describe('What the model calls of a task may cost.'),
  tokens: integer(1, Number.MAX_SAFE_INTEGER)
    .optional()
    .describe('How many tokens they may read and write.'),
  roles: someOf(text).default([OPERATOR_ROLE]).describe('Who may grant as much again.'),
})
  .optional()
  .describe('What one task may spend before a person is asked.');

/** Five fields or a nickname. Temporal checks the values. */
const CRON =
  /^(([\w*,/-]+\s+){4}[\w*,/-]+|@(hourly|daily|weekly|monthly|yearly)|@every\s+\d+[smhd])$/;

export const schedules = list(
  section({
    name: matching(
      /^[A-Za-z\d][\w.-]{0,63}$/,
      'at most 64 ASCII letters, digits and . _ -, such as nightly',
    ).describe('Its tasks are started by the caller schedule:NAME.'),
    cron: matching(
      CRON,
      'five fields in quotes, such as "0 2 * * *" (minute, hour, day, month, weekday), or "@daily" or "@every 10m"',
    ).describe('When a task starts.'),
    timezone: timeZone.default('UTC').describe('Whose clock cron goes by.'),
    message: text.describe('The first message of each task.'),
    overlap: oneOf('skip', 'allow')
      .default('skip')
      .describe('Whether a task starts while an earlier one has not ended.'),
  }),
)
  .optional()
  .describe('Tasks that start by themselves.');

export function toPrice(given: z.output<typeof price>): Price | undefined {
  if (!given) return undefined;
  const { input, output, cached_input: cachedInput, cache_write: cacheWrite } = given;
  return { input, output, cachedInput, cacheWrite };
}

type CompactionKeys = Omit<Exclude<z.output<typeof compaction>, boolean | undefined>, 'model'>;

/** `more` gives what a manifest and code say in different ways. */
export function toCompaction<Given extends CompactionKeys>(
  given: Given | boolean | undefined,
  more: (given: Given) => CompactionSettings,
): false | CompactionSettings | undefined {
  if (typeof given !== 'object') return given === false ? false : undefined;
  const { driver, systemPrompt = given.system_prompt } = more(given);
  return {
    threshold: given.threshold,
    driver,
    price: toPrice(given.price),
    systemPrompt: systemPrompt?.trim() || undefined,
  };
}
