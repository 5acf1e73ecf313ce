/** Counts the tokens of model calls, and prices them. */

import type { Price } from '../../src/agents/config.js';
import { UserError } from '../../src/core/errors.js';
import { jsonBytes } from '../../src/core/json.js';
import { addSpend, NOTHING_SPENT, roundUsd, type Spend } from '../../src/core/spending.js';
import type { Part } from '../../src/core/task.js';
import type { Entry } from '../../src/core/transcript.js';
import type { Reply } from './reply.js';

/** About right for English prose. It is used only where a provider gives no count. */
export const BYTES_PER_TOKEN = 4;
/** An image, or a page of a PDF, takes about this many tokens however it is encoded. */
const PAGE_TOKENS = 1600;
const PDF_PAGE_BYTES = 64 * 1024;

/** What one activity has spent, over all its attempts. */
export class Meter {
  #settled: Spend;
  #underWay: (() => Spend) | undefined;

  constructor(earlier = NOTHING_SPENT) {
    this.#settled = earlier;
  }

  /** It includes the request that is under way, so a heartbeat keeps its cost if the worker is lost. */
  get total(): Spend {
    return addSpend(this.#settled, this.#underWay?.() ?? NOTHING_SPENT);
  }

  add(spend: Spend): void {
    this.#settled = addSpend(this.#settled, spend);
  }

  begin(soFar: () => Spend): void {
    this.#underWay = soFar;
  }

  end(): void {
    this.#settled = this.total;
    this.#underWay = undefined;
  }
}

/** The tokens of one request. `input` includes those read from the cache and those written to it. */
type Tokens = Record<'input' | 'output' | 'cacheRead' | 'cacheWrite', number>;

/** Gives USD, or `undefined` if the price is not known. */
export type Pricer = (tokens: Tokens) => number | undefined;

export interface Listing {
  model: string;
  provider: string;
  /** Where it is a known provider's address, that provider's prices count. */
  endpoint?: string;
}

/** Prices by `given`, or else by the list that comes with genai-prices, which is never updated from the network. */
export async function pricerFor(listing: Listing, given?: Price): Promise<Pricer> {
  if (given) return priceBy(given);
  const { calcPrice, findProvider } = await import('@pydantic/genai-prices');
  const { model, endpoint } = listing;
  const served = endpoint && findProvider({ providerApiUrl: endpoint });
  const providerId = served ? served.id : listing.provider;
  return ({ input, output, cacheRead, cacheWrite }) => {
    const usage = {
      input_tokens: input,
      output_tokens: output,
      cache_read_tokens: cacheRead,
      cache_write_tokens: cacheWrite,
    };
    const priced = calcPrice(usage, model, { providerId });
    // The list also has models for which it knows no price.
    return priced?.model_price.input_mtok === undefined ? undefined : priced.total_price;
  };
}

export function priceBy(price: Price): Pricer {
  const { cachedInput = price.input, cacheWrite: written = price.input } = price;
  return ({ input, output, cacheRead, cacheWrite }) => {
    const fresh = input - cacheRead - cacheWrite;
    const read = fresh * price.input + cacheRead * cachedInput + cacheWrite * written;
    return (read + output * price.output) / 1e6;
  };
}

export function requirePrice(pricer: Pricer, model: string): void {
  if (pricer({ input: 1, output: 1, cacheRead: 0, cacheWrite: 0 }) !== undefined) return;
  throw new UserError(
    `budget.usd needs the price of ${model}, which is not known. Set price: { input, output } beside that model, in USD for a million tokens, or limit budget.tokens instead.`,
  );
}

/** What a request has cost. One that has brought no reply at all is taken to be free. */
export function spendOn(request: Entry[], reply: Reply, pricer: Pricer): Spend {
  if (!reply.finish && reply.streamedBytes === 0) return NOTHING_SPENT;
  const { inputTokens, outputTokens } = reply.finish?.usage ?? {};
  const written = reply.streamedBytes || jsonBytes(reply.parts);
  const [reportedInput, reportedOutput] = [inputTokens?.total, outputTokens?.total].map(counted);
  const cacheRead = counted(inputTokens?.cacheRead) ?? 0;
  const cacheWrite = counted(inputTokens?.cacheWrite) ?? 0;
  // Servers that count nothing often say 0, which no request can have.
  const input = Math.max(reportedInput || sizeOf(request), cacheRead + cacheWrite);
  const isReported = Boolean(reportedInput) && reportedOutput !== undefined;
  const output = isReported ? reportedOutput : Math.ceil(written / BYTES_PER_TOKEN);
  const usd = pricer({ input, output, cacheRead, cacheWrite });
  return {
    inputTokens: input,
    outputTokens: output,
    cachedInputTokens: cacheRead,
    ...(usd !== undefined && { costUsd: roundUsd(usd) }),
    ...(!isReported && { estimated: true }),
  };
}

function counted(tokens: number | undefined): number | undefined {
  return Number.isSafeInteger(tokens) && Number(tokens) >= 0 ? tokens : undefined;
}

/** The provider's count of a request and its reply, if it gave one. */
export function countOf({ finish }: Reply): number | undefined {
  const input = counted(finish?.usage?.inputTokens?.total);
  return input ? input + (counted(finish?.usage.outputTokens?.total) ?? 0) : undefined;
}

/** A conversation's tokens: the provider's latest count, and an estimate of what came after it. */
export function sizeOf(context: Entry[]): number {
  const at = context.findLastIndex((entry) => entry.role === 'assistant' && entry.tokens);
  const last = context[at];
  const known = last?.role === 'assistant' ? (last.tokens ?? 0) : 0;
  return known + estimateOf(context.slice(at + 1));
}

export function estimateOf(entries: Entry[]): number {
  const sizes = entries.flatMap((entry) =>
    entry.role === 'user' ? entry.parts.map(tokensInPart) : jsonBytes(entry) / BYTES_PER_TOKEN,
  );
  return Math.ceil(sizes.reduce((sum, size) => sum + size, 0));
}

function tokensInPart(part: Part): number {
  if (!('raw' in part)) return jsonBytes(part) / BYTES_PER_TOKEN;
  const isImage = part.mediaType.startsWith('image/');
  return PAGE_TOKENS * (isImage ? 1 : Math.ceil(part.raw.length / PDF_PAGE_BYTES));
}
