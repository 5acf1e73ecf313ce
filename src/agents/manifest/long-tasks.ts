/** The keys for tasks that run long: their shapes, their rules, and the settings that they become. */

import { z } from 'zod';
import { OPERATOR_ROLE } from '../../core/caller.js';
import { isObject } from '../../core/json.js';
import type { CompactionSettings, Price } from '../config.js';
import type { Field } from './field.js';
import type { Report } from './report.js';
import { decimal, flag, integer, literal, section, someOf, text } from './values.js';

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

export function checkBudget(budget: Field, report: Report): void {
  const limited = ['usd', 'tokens'].some((key) => report.mentions(budget.at(key)));
  if (isObject(budget.value) && !limited) report.refuse(budget, 'needs usd, tokens or both.');
}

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
