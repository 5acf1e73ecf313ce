import type { SharedV3Warning } from '@ai-sdk/provider';
import type { ApplicationFailure } from '@temporalio/common';
import type { AiSdkDriver, Price, ProviderDriver } from '../../src/agents/config.js';
import type { Entry, ModelTurn } from '../../src/core/transcript.js';
import type { Logger } from '../../src/lib/log.js';
import { connectAiSdk } from './ai-sdk.js';
import { connect } from './connect.js';
import { failureOf, whyBadRequest } from './failure.js';
import { type Connection, fatal, type Hints, type Model, type ModelCall } from './model.js';
import { entriesOfNudge, promptOf, toolsOf } from './prompt.js';
import { type Reply, readReply } from './reply.js';
import { secretsOf, watchForSecrets } from './secrets.js';
import { countOf, type Pricer, pricerFor, requirePrice, spendOn } from './spending.js';
import { isCutOff, turnOf } from './turn.js';

/** With no limit in the manifest, the first suits every model, and the others leave room to reason. */
const DEFAULT_MAX_TOKENS = [8192, 32_000, 64_000];
const MAX_TOKENS_FIELDS = ['max_tokens', 'max_completion_tokens', 'max_output_tokens'];

const NUDGE =
  'Your last reply was empty. Go on with the task or, if it is done, give your final answer.';

/** Sends one request, and reads its whole reply. */
type Ask = (transcript: Entry[], maxTokens: number, call: ModelCall) => Promise<Reply>;

export interface ProviderSettings {
  maxTokens?: number;
  price?: Price;
  /** It is refused unless its price is known. */
  needsPrice?: boolean;
}

/**
 * A model behind a provider's HTTP API. Temporal owns the retries, so a request is never repeated
 * here as it was. Node's `fetch` ends one that has been silent for five minutes.
 */
export async function openProvider(
  driver: ProviderDriver | AiSdkDriver,
  { maxTokens, price, needsPrice }: ProviderSettings,
  log: Logger,
): Promise<Model> {
  const connection = await (driver.api === 'ai-sdk' ? connectAiSdk(driver, log) : connect(driver));
  const pricer = (): Promise<Pricer> => pricerFor(connection.listing, price);
  if (needsPrice) requirePrice(await pricer(), connection.listing.model);
  const ask = askerFor(connection, pricer, log);
  const overrides = MAX_TOKENS_FIELDS.map((field) => driver.providerOptions?.[field]);
  const chosen = [...overrides, maxTokens].find((limit) => typeof limit === 'number');
  const own = chosen === undefined ? DEFAULT_MAX_TOKENS : [chosen];
  const larger = DEFAULT_MAX_TOKENS.filter((limit) => limit > Math.max(...own));
  return async (transcript, call) => {
    const limits = call.mayExceed ? [...own, ...larger] : own;
    const watch = watchForSecrets();
    try {
      return await watch.run(() => nextTurn(transcript, call, { ask, limits, connection }));
    } catch (error) {
      const secrets = driver.api === 'ai-sdk' ? watch.secrets() : secretsOf(driver);
      throw failureOf(error, connection.hints, secrets);
    }
  };
}

/** Asks again after a reply that was cut off while a larger limit remains, and once after an empty one. */
async function nextTurn(
  transcript: Entry[],
  call: ModelCall,
  { ask, limits, connection }: { ask: Ask; limits: number[]; connection: Connection },
): Promise<ModelTurn> {
  const { hints } = connection;
  const untried = [...limits];
  let limit = untried.shift() as number;
  let cutOffAt: number | undefined;
  let nudge: string | undefined;

  for (;;) {
    const asked = nudge ? [...transcript, ...entriesOfNudge(nudge)] : transcript;
    const reply = await ask(asked, limit, call).catch((error: unknown) => {
      const refusal = whyBadRequest(error);
      throw cutOffAt && refusal ? cutOff(cutOffAt, hints, refusal) : error;
    });
    if (isCutOff(reply)) {
      if (untried.length === 0) throw cutOff(limit, hints);
      cutOffAt = limit;
      limit = untried.shift() as number;
    } else {
      const { entry, malformed } = turnOf(reply, transcript, connection);
      const silent = entry.content.length === 0;
      // Once a call has its result the work may be done, and a failure would invite a second payment.
      if (
        !silent ||
        (nudge && transcript.some(({ role }) => role === 'tool' || role === 'summary'))
      ) {
        const tokens = countOf(reply);
        return { entry: { ...entry, nudge, tokens }, usage: call.meter.total, malformed };
      }
      if (nudge) throw fatal('The model gave an empty reply, also when it was asked to go on.');
      nudge = NUDGE;
      cutOffAt = undefined;
    }
    call.onRestart();
  }
}

function cutOff(limit: number, hints: Hints, refusal?: string): ApplicationFailure {
  const advice = refusal
    ? `The provider refused a larger limit, so set ${hints.maxTokens} to the most that it takes. It said: ${refusal}`
    : `Raise ${hints.maxTokens}.`;
  return fatal(`The model's reply was cut off at max_tokens (${limit}). ${advice}`);
}

function askerFor(connection: Connection, pricer: () => Promise<Pricer>, log: Logger): Ask {
  const { model, api, providerOptions, callIds } = connection;
  const warned = new Set<string>();

  function warnOnce(warning: SharedV3Warning): void {
    // After its first sentence, a message may quote the conversation.
    const { message, details, feature, setting } = Object(warning);
    const change: string = message?.split('. ')[0] ?? details ?? feature ?? setting;
    if (!warned.has(change)) log.warn({ change }, 'The request to the model was adjusted');
    warned.add(change);
  }

  return async (transcript, maxOutputTokens, { signal, onText, meter }) => {
    const reply: Reply = { parts: [], warnings: [], streamedBytes: 0 };
    const price = await pricer();
    meter.begin(() => spendOn(transcript, reply, price));
    const hangUp = new AbortController();
    try {
      const { stream } = await model.doStream({
        prompt: promptOf(transcript, api, callIds),
        tools: toolsOf(transcript, api),
        maxOutputTokens,
        providerOptions,
        abortSignal: AbortSignal.any([signal, hangUp.signal]),
      });
      await readReply(stream, reply, onText);
      reply.warnings.forEach(warnOnce);
      return reply;
    } catch (error) {
      hangUp.abort();
      throw error;
    } finally {
      meter.end();
    }
  };
}
