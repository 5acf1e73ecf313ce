import { z } from 'zod';
import type { InputResponse } from '../../src/agents/authoring/input-required.js';
import type { Schema } from '../../src/agents/authoring/schema.js';
import type { RunContext } from '../../src/agents/authoring/tool.js';
import { exactly, parseShape } from '../../src/agents/user-code/shape.js';
import type { Resumption, RunOutcome } from '../../src/core/call.js';
import { isObject, type Json, type JsonObject, jsonBytes } from '../../src/core/json.js';
import { formatBytes, LIMITS } from '../../src/core/limits.js';
import { MASK } from '../../src/core/round.js';
import { oneLine } from '../../src/core/text.js';
import { secretFieldsOf } from '../../src/lib/json-schema.js';
import type { Keyring } from '../../src/lib/keyring.js';
import { mapValues, toJson } from './json-value.js';
import { assertUsable, jsonSchemaOf } from './parameters.js';
import type { Secrets } from './secrets.js';

type Pause = Extract<RunOutcome, { type: 'asks' }>;

const prompt = z.string().regex(/\S/, 'is empty');
const Request = z.discriminatedUnion('kind', [
  exactly({ kind: z.literal('question'), prompt, options: z.array(z.string()).optional() }),
  exactly({
    kind: z.literal('form'),
    prompt,
    schema: z.custom<Schema>((value) => Object(value) === value),
  }),
  exactly({
    kind: z.literal('url'),
    prompt,
    url: z.url({ protocol: /^https?$/, error: 'expected an http or https address' }),
  }),
]);
const RequestKey = z.string().min(1).max(LIMITS.idLength);

/** As a map, since zod leaves the key `__proto__` out of a record. */
const Requests = z.preprocess(
  (requests) => (isObject(requests) ? new Map(Object.entries(requests)) : requests),
  z.map(RequestKey, Request, 'expected requests by key').min(1, 'there is no request'),
);

const LABEL_LENGTH = 200;
const TEN_YEARS_SECS = 315_360_000;
const seconds = z.number().min(1).max(TEN_YEARS_SECS).optional();
const Wait = exactly({
  state: z.unknown().optional(),
  label: prompt.optional(),
  wakeAfterSecs: seconds,
  timeoutSecs: seconds,
});

/** What the workflow keeps for a call between two runs. */
type Kept = {
  /** By request: the fields of its answer that arrive sealed. */
  secretFields: Record<string, string[]>;
  /** The tool's own state, or if the call holds secrets a sealed `Hidden`. */
  state?: Json;
  sealed?: string;
};

type Hidden = { state?: Json; secrets: string[] };

export interface Vault {
  keyring: Keyring;
  taskId: string;
  secrets: Secrets;
}

/** A tool's wish for input, as the workflow takes it. Throws, saying why, if it is unfit. */
export function pauseOf(asks: { requests: unknown; state?: unknown }, vault: Vault): Pause {
  const requests = [...parseShape(Requests, asks.requests)].map(([key, request]) =>
    draftOf(key, request, vault.secrets),
  );
  refuseIfLarge('requests are', requests);
  const secretFields = Object.fromEntries(
    requests.flatMap((each) =>
      each.kind === 'form' && each.secrets ? [[each.key, each.secrets]] : [],
    ),
  );
  return { type: 'asks', requests, state: keep(asks.state, secretFields, vault) };
}

/** A tool's wish to wait, as the workflow takes it. Throws, saying why, if it is unfit. */
export function waitOf(
  options: unknown,
  { tool, callbackUrl }: { tool: string; callbackUrl?: string },
  vault: Vault,
): RunOutcome {
  const { state, label = `${tool} is waiting`, ...times } = parseShape(Wait, options);
  if (!callbackUrl && times.wakeAfterSecs === undefined) {
    throw new Error(
      'nothing would wake it. Give wakeAfterSecs, or set network.public_url so that it has a callbackUrl',
    );
  }
  // Everyone who sees the task reads the label, and the address is the right to end the wait.
  const shown = vault.secrets.redactText(callbackUrl ? label.replaceAll(callbackUrl, MASK) : label);
  return {
    type: 'waits',
    state: keep(state, {}, vault),
    label: oneLine(shown, LABEL_LENGTH),
    ...times,
  };
}

function keep(state: unknown, secretFields: Kept['secretFields'], vault: Vault): Kept {
  const { keyring, taskId, secrets } = vault;
  const own = state === undefined ? {} : { state: toJson(state) };
  refuseIfLarge('state is', own);
  const hidden: Hidden = { ...own, secrets: secrets.known };
  return {
    secretFields,
    ...(hidden.secrets.length > 0 ? { sealed: keyring.seal(hidden, taskId) } : own),
  };
}

function refuseIfLarge(what: string, value: unknown): void {
  if (jsonBytes(value) > LIMITS.roundBytes) {
    throw new Error(`its ${what} over the limit of ${formatBytes(LIMITS.roundBytes)}`);
  }
}

/** The answers and the state as the tool gets them, with secrets opened and known again. */
export function resume(
  resumption: Resumption,
  { keyring, taskId, secrets }: Vault,
): Pick<RunContext, 'responses' | 'state' | 'callback'> {
  const kept = resumption.state as Kept;
  const hidden = kept.sealed ? (keyring.open(kept.sealed, taskId) as Hidden) : undefined;
  if (hidden) secrets.learn(hidden.secrets);
  const { state } = hidden ?? kept;
  if (!resumption.responses) return { state, callback: resumption.callback };
  const secretFields = new Map(Object.entries(kept.secretFields));
  const responses = mapValues(resumption.responses, (response, key) => {
    if (response.action !== 'accept' || !response.content) return response as InputResponse;
    return {
      ...response,
      content: secrets.openFields(response.content, secretFields.get(key) ?? []),
    };
  });
  return { responses, state };
}

function draftOf(
  key: string,
  request: z.infer<typeof Request>,
  secrets: Secrets,
): Pause['requests'][number] {
  const redact = (text: string): string => secrets.redactText(text);
  const base = { key, prompt: redact(request.prompt) };
  switch (request.kind) {
    case 'question': {
      const options = request.options?.map(redact);
      return { ...base, kind: 'question', ...(options?.length && { options }) };
    }
    case 'url':
      return { ...base, kind: 'url', url: redact(request.url) };
    case 'form': {
      const schema = redactSchema(jsonSchemaOf(request.schema), secrets);
      assertUsable(schema);
      const hidden = secretFieldsOf(schema);
      return { ...base, kind: 'form', schema, ...(hidden.length > 0 && { secrets: hidden }) };
    }
  }
}

const DATA_KEYWORDS = [
  'title',
  'description',
  'default',
  'examples',
  'const',
  'enum',
  'enumNames',
  'pattern',
];

/** Leaves the schema's structure alone, whatever a secret happens to spell. */
function redactSchema(schema: JsonObject, secrets: Secrets): JsonObject {
  const text = JSON.stringify(schema, (keyword, value: Json) =>
    DATA_KEYWORDS.includes(keyword) && !(isObject(value) && 'type' in value)
      ? secrets.redact(value)
      : value,
  );
  return JSON.parse(text);
}
