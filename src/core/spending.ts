/** What model calls cost, and how much a task may spend before a person is asked. */

import { isObject } from './json.js';
import type { Task, TaskUsage } from './task.js';
import type { Usage } from './transcript.js';

/** Tokens with their price. A worker prices each call, since only it knows the model. */
export interface Spend extends Usage {
  /** Absent if the price of any of the tokens is not known. */
  costUsd?: number;
  /** The provider did not report some of the tokens, so they were estimated from the text. */
  estimated?: true;
}

/** What one task may spend. It has at least one of the two limits. */
export interface Budget {
  usd?: number;
  tokens?: number;
  /** Who may grant as much again. */
  roles: string[];
}

export const NOTHING_SPENT: Spend = { inputTokens: 0, outputTokens: 0, costUsd: 0 };

export function addSpend(a: Spend, b: Spend): Spend {
  const cachedInputTokens = (a.cachedInputTokens ?? 0) + (b.cachedInputTokens ?? 0);
  const [first, second] = [costOf(a), costOf(b)];
  const priced = first !== undefined && second !== undefined;
  return {
    inputTokens: a.inputTokens + b.inputTokens,
    outputTokens: a.outputTokens + b.outputTokens,
    ...(cachedInputTokens > 0 && { cachedInputTokens }),
    ...(priced && { costUsd: roundUsd(first + second) }),
    ...((a.estimated || b.estimated) && { estimated: true }),
  };
}

/** No tokens cost nothing, whatever the price. */
function costOf(spend: Spend): number | undefined {
  return spend.costUsd ?? (tokensOf(spend) === 0 ? 0 : undefined);
}

/** Fine enough for one token of the cheapest model, and coarse enough to hide binary fractions. */
export function roundUsd(usd: number): number {
  return Math.round(usd * 1e10) / 1e10;
}

export function tokensOf({ inputTokens, outputTokens }: Usage): number {
  return inputTokens + outputTokens;
}

/**
 * What was spent on a model, if anything, going by an activity's result or failure, or by a note. The
 * workflow and the readers of its history both count with this, so they agree.
 */
export function spendOf(outcome: unknown): Spend | undefined {
  if (!isObject(outcome)) return undefined;
  const { usage, spent, details, lastHeartbeatDetails, cause } = outcome;
  const found = [usage, spent, Object(details)[0]?.usage, Object(lastHeartbeatDetails).spent];
  return found.find(isSpend) ?? spendOf(cause);
}

function isSpend(value: unknown): value is Spend {
  return isObject(value) && [value.inputTokens, value.outputTokens].every(Number.isFinite);
}

/** A task's `usage` and `costUsd`. */
export function spendFields({
  costUsd,
  ...usage
}: Spend): Pick<Task, 'costUsd'> & { usage: TaskUsage } {
  return { usage: { cachedInputTokens: 0, ...usage }, ...(costUsd !== undefined && { costUsd }) };
}

export function withSpend({ costUsd: _, ...task }: Task, spent: Spend): Task {
  return { ...task, ...spendFields(spent) };
}

/** Whether a task has used up its budget since it had spent `before`. */
export function isUsedUp({ usd, tokens }: Budget, spent: Spend, before: Spend): boolean {
  const cost = roundUsd((spent.costUsd ?? 0) - (before.costUsd ?? 0));
  return cost >= (usd ?? Infinity) || tokensOf(spent) - tokensOf(before) >= (tokens ?? Infinity);
}

/** Whole cents, or two significant digits of a smaller amount, so that nothing paid shows as free. */
export function formatUsd(usd: number): string {
  const digits = usd > 0 && usd < 0.1 ? Math.ceil(-Math.log10(usd)) + 1 : 2;
  return `$${usd.toFixed(digits).replace(/(\.\d\d\d*?)0+$/, '$1')}`;
}
