import type { ProviderDriver } from '../../src/agents/config.js';
import type { JsonObject } from '../../src/core/json.js';
import { type Connection, fatal, type Hints } from './model.js';
import { NAME_MARK } from './prompt.js';
import { mendStream } from './stream.js';

/** They take `max_completion_tokens` and the `developer` role, behind a proxy too. */
const OPENAI_REASONING_MODEL = /^(o\d|gpt-([5-9]|\d\d\b(?!-turbo)))/;

const HINTS: Hints = {
  key: 'Check gateway.api_key.',
  model: 'Check inference.model and gateway.endpoint.',
  endpoint: 'gateway.endpoint',
  maxTokens: 'inference.max_tokens',
};

/** The model of a built-in driver. */
export async function connect(driver: ProviderDriver): Promise<Connection> {
  const { api, model, endpoint } = driver;
  const listing = { model, endpoint, provider: api.replace(/-.*/, '') };
  return { api, hints: HINTS, listing, ...(await loadModel(driver)) };
}

/** Loads the one provider package that the driver needs. */
async function loadModel(
  driver: ProviderDriver,
): Promise<Omit<Connection, 'api' | 'hints' | 'listing'>> {
  const { api, model } = driver;
  const { origin, hostname, pathname } = new URL(driver.endpoint);
  const endpoint = origin + pathname.replace(/(?<!\/)\/+$/, '');
  // Given no key or no address, the packages would read one from the environment.
  const settings = { apiKey: driver.apiKey ?? '', baseURL: endpoint, fetch: fetchFor(driver) };

  if (api === 'anthropic') {
    const { createAnthropic } = await import('@ai-sdk/anthropic');
    const anthropic = createAnthropic({ ...settings, baseURL: withVersion(endpoint) });
    return { model: anthropic(model), callIds: /^[\w-]+$/ };
  }
  if (api === 'deepseek') {
    const { createDeepSeek } = await import('@ai-sdk/deepseek');
    return { model: createDeepSeek(settings)(model) };
  }
  const official = hostname === 'api.openai.com';
  if (api === 'openai-chat' && !official && !OPENAI_REASONING_MODEL.test(model)) {
    const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
    // Gemini's thought signatures are stored under the provider's name, and read under `google`.
    const server = createOpenAICompatible({ ...settings, name: 'google', includeUsage: true });
    return { model: server(model) };
  }
  const { createOpenAI } = await import('@ai-sdk/openai');
  const openai = createOpenAI(
    official ? { ...settings, baseURL: withVersion(endpoint) } : settings,
  );
  if (api === 'openai-chat') return { model: openai.chat(model), callIds: /^.{1,40}$/ };
  // The package asks for encrypted reasoning only from a model whose name it knows.
  const forceReasoning = driver.providerOptions?.reasoning ? true : undefined;
  return {
    model: openai.responses(model),
    providerOptions: { openai: { store: false, forceReasoning } },
    callIds: /^.{1,64}$/,
  };
}

function withVersion(endpoint: string): string {
  return endpoint.endsWith('/v1') ? endpoint : `${endpoint}/v1`;
}

/**
 * The manifest's options go into the request's body, under the provider's own names. The packages
 * would rename them, drop those they do not know, and add a thinking budget to `max_tokens`.
 */
function fetchFor(driver: ProviderDriver): typeof fetch {
  const { api, apiKey, providerOptions } = driver;
  const { search } = new URL(driver.endpoint);
  return async (url, init) => {
    const headers = new Headers(init?.headers);
    if (!apiKey) for (const name of ['authorization', 'x-api-key']) headers.delete(name);
    for (const [name, value] of Object.entries(driver.headers ?? {})) headers.set(name, value);
    const own = String(init?.body).replaceAll(NAME_MARK, '');
    const body = providerOptions ? withOptions(JSON.parse(own), providerOptions) : own;
    // A redirect would carry `x-api-key` to another host.
    const response = await fetch(url + search, { ...init, headers, body, redirect: 'manual' });
    if (!response.ok) return response;
    if (response.headers.get('content-type')?.startsWith('text/html')) {
      throw fatal('The model provider answered with a web page. Check gateway.endpoint.');
    }
    return mendStream(response, api);
  };
}

/** A request for a summary or an explanation has no tools, and providers then refuse options about them. */
function withOptions(body: JsonObject, options: JsonObject): string {
  const { tool_choice: _, parallel_tool_calls: __, ...others } = options;
  return JSON.stringify({ ...body, ...(body.tools ? options : others) });
}
