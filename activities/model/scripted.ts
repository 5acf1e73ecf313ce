import { isObject, type Json } from '../../src/core/json.js';
import type { Part } from '../../src/core/task.js';
import type { AssistantPart, Entry } from '../../src/core/transcript.js';
import { fatal, type Model } from './model.js';
import type { ProviderSettings } from './provider.js';
import { readScript, type Script } from './script.js';
import { priceBy, requirePrice } from './spending.js';

const PLACEHOLDER = /\{\{\s*(input|result|results\.([\w-]+))\s*\}\}/g;

/** A model that plays turns from a file. It keeps no state: the transcript says which is next. */
export async function openScript(
  file: string,
  { price, needsPrice }: ProviderSettings = {},
): Promise<Model> {
  const script = await readScript(file);
  const pricer = price ? priceBy(price) : () => undefined;
  if (needsPrice) requirePrice(pricer, 'the scripted driver');
  return async (transcript, { meter }) => {
    const { content, input = 0, output = 0 } = play(script, transcript);
    const costUsd = pricer({ input, output, cacheRead: 0, cacheWrite: 0 });
    meter.add({ inputTokens: input, outputTokens: output, costUsd });
    return { entry: { role: 'assistant', content }, usage: meter.total };
  };
}

/** Stands in for the scripted driver where a model is asked for a summary or an explanation. */
export const NO_PROSE: Model = async (_, { meter }) => {
  const text = 'The scripted driver only plays its turns, so it has written nothing here.';
  return { entry: { role: 'assistant', content: [{ type: 'text', text }] }, usage: meter.total };
};

function play(
  script: Script,
  transcript: Entry[],
): { content: AssistantPart[]; input?: number; output?: number } {
  const input = textOf(transcript.find((entry) => entry.role === 'user')?.parts ?? []);
  const summary = transcript.find((entry) => entry.role === 'summary');
  const results = [
    ...(summary?.latest ?? []).map(({ tool, result }) => ({ toolName: tool, text: result })),
    ...transcript.filter((entry) => entry.role === 'tool'),
  ];
  const played = transcript.filter((entry) => entry.role === 'assistant').length;
  const number = (summary?.turns ?? 0) + played + 1;

  const turns = script.scenarios.find(({ when }) => contains(input, when))?.turns ?? script.turns;
  if (!turns) throw fatal('No scenario of the script matches the message.');
  const turn = turns[number - 1];
  if (!turn) throw fatal(`The script ran out: the task needs turn ${number} of ${turns.length}.`);
  const reply = turn.branches
    ? turn.branches.find(
        ({ when = '', said = '' }) =>
          contains(results.at(-1)?.text ?? '', when) && contains(saidIn(transcript), said),
      )
    : turn;
  if (!reply) throw fatal(`No branch of the script's turn ${number} matches the last result.`);

  const fill = (text: string) =>
    text.replace(PLACEHOLDER, (placeholder, name: string, tool?: string) => {
      if (name === 'input') return input;
      const result = results.findLast(({ toolName }) => !tool || toolName === tool);
      if (result) return result.text;
      throw fatal(`The script's turn ${number} uses ${placeholder}, and there is no such result.`);
    });

  const calls = (reply.calls ?? []).map(({ tool, args }, index): AssistantPart => {
    const toolCallId = `call_${number}_${index + 1}`;
    return { type: 'tool-call', toolCallId, toolName: tool, input: mapStrings(args, fill) };
  });
  const said: AssistantPart[] = reply.text ? [{ type: 'text', text: fill(reply.text) }] : [];
  return { content: [...said, ...calls], ...turn.tokens };
}

/** All that the model was told after the first message, as by steering. */
function saidIn(transcript: Entry[]): string {
  const first = transcript.findIndex(({ role }) => role === 'user');
  return transcript
    .slice(first + 1)
    .flatMap((entry) => {
      if (entry.role === 'user') return textOf(entry.parts);
      if (entry.role !== 'summary') return [];
      return entry.said.flatMap((each) => ('message' in each ? each.message : []));
    })
    .join('\n\n');
}

function textOf(parts: Part[]): string {
  return parts
    .flatMap((part) =>
      'text' in part ? part.text : 'data' in part ? JSON.stringify(part.data) : [],
    )
    .join('\n\n');
}

function contains(text: string, piece: string): boolean {
  return text.toLowerCase().includes(piece.toLowerCase());
}

function mapStrings(value: Json, change: (text: string) => string): Json {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((inner) => mapStrings(inner, change));
  if (!isObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, inner]) => [key, mapStrings(inner, change)]),
  );
}
