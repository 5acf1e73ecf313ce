import type { SharedV3Warning } from '@ai-sdk/provider';
import type { Logger } from '../../src/lib/log.js';
import type { ProviderDriver } from '../../src/manifest/config.js';
import { connect } from './connect.js';
import { failureOf } from './failure.js';
import type { Model } from './model.js';
import { promptOf, toolsOf } from './prompt.js';
import { readReply } from './reply.js';
import { turnOf } from './turn.js';

/**
 * A model behind a provider's HTTP API. Each call is one request, as Temporal owns the retries.
 * Node's `fetch` ends a request that has been silent for five minutes, which is then retried.
 */
export async function openProvider(
  driver: ProviderDriver,
  maxTokens: number,
  log: Logger,
): Promise<Model> {
  const { model, providerOptions } = await connect(driver);
  const warned = new Set<string>();

  function warnOnce(warning: SharedV3Warning): void {
    // After its first sentence, a message may quote the conversation.
    const [change = ''] =
      warning.type === 'other' ? warning.message.split('. ') : [warning.details ?? warning.feature];
    if (!warned.has(change)) log.warn({ change }, 'The request to the model was adjusted');
    warned.add(change);
  }

  return async (transcript, { signal, onText }) => {
    const hangUp = new AbortController();
    try {
      const { stream } = await model.doStream({
        prompt: promptOf(transcript, driver.api),
        tools: toolsOf(transcript, driver.api),
        maxOutputTokens: maxTokens,
        providerOptions,
        abortSignal: AbortSignal.any([signal, hangUp.signal]),
      });
      const reply = await readReply(stream, onText);
      reply.warnings.forEach(warnOnce);
      return turnOf(reply, transcript, maxTokens);
    } catch (error) {
      hangUp.abort();
      throw failureOf(error, driver.apiKey);
    }
  };
}
