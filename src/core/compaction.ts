/**
 * What takes the place of a conversation's older turns. No turn is kept as it was: providers bind a
 * turn's reasoning to all that came before it, and refuse its calls without that reasoning.
 */

import { LIMITS } from './limits.js';
import { textOfParts } from './task.js';
import type { Entry, RetoldCall, Summary, SummaryEntry } from './transcript.js';

/** The system prompt and the first message, which the model is always sent. */
export const OPENING = 2;

/** How much of a call's arguments is kept to show what a person was answering. */
const ARGUMENT_CHARACTERS = 1000;

/** The entries that a summary would replace. Messages that the model has yet to read are not among them. */
export function replaceableIn(context: Entry[]): Entry[] {
  return context.slice(OPENING, context.findLastIndex(({ role }) => role !== 'user') + 1);
}

/** The entry that stands for `replaced`. Only its `text` is the summariser's work. */
export function summaryEntry(replaced: Entry[], { text, latestCharacters }: Summary): SummaryEntry {
  let turns = 0;
  let said: SummaryEntry['said'] = [];
  let latest: RetoldCall[] = [];
  let inputs = new Map<string, unknown>();

  for (const entry of replaced) {
    if (entry.role === 'summary') {
      [turns, said, latest] = [entry.turns, [...entry.said], entry.latest];
    } else if (entry.role === 'user') {
      said.push({ message: textOfParts(entry.parts) });
    } else if (entry.role === 'assistant') {
      const calls = entry.content.filter((part) => part.type === 'tool-call');
      inputs = new Map(calls.map(({ toolCallId, input }) => [toolCallId, input]));
      latest = [];
      turns++;
    } else if (entry.role === 'tool') {
      const { toolName: tool, text: result, isError, fromPerson } = entry;
      const args = JSON.stringify(inputs.get(entry.toolCallId) ?? {});
      latest.push({ tool, args, result, ...(isError && { isError }) });
      if (!fromPerson) continue;
      const shown = shortened(args, ARGUMENT_CHARACTERS);
      said.push({ tool, args: shown, result: result.slice(0, fromPerson) });
    }
  }
  return { role: 'summary', text, turns, said, latest: fittedCalls(latest, latestCharacters) };
}

function fittedCalls(all: RetoldCall[], characters: number): RetoldCall[] {
  const calls = all.slice(0, LIMITS.turnCalls);
  const texts = fitted(
    calls.flatMap(({ args, result }) => [args, result]),
    characters,
  );
  return calls.map((call, at) => {
    const [args = '', result = ''] = texts.slice(2 * at);
    return { ...call, args, result };
  });
}

/** The texts with `characters` between them. The longest are shortened first, and all alike. */
export function fitted(texts: string[], characters: number): string[] {
  const lengths = texts.map(({ length }) => length).sort((a, b) => a - b);
  let left = characters;
  for (const [at, length] of lengths.entries()) {
    const share = Math.floor(left / (lengths.length - at));
    if (length > share) return texts.map((text) => shortened(text, share));
    left -= length;
  }
  return texts;
}

/** The start and the end of a text that is longer than `max`, and how much is missing between them. */
export function shortened(text: string, max: number): string {
  if (text.length <= max) return text;
  const gap = (missing: number): string => `[… ${missing} characters left out …]`;
  const kept = max - gap(text.length).length;
  if (kept <= 0) return '…'.slice(0, max);
  const end = Math.floor(kept / 4);
  const parts = [text.slice(0, kept - end), gap(text.length - kept), text.slice(text.length - end)];
  return parts.join('').toWellFormed();
}
