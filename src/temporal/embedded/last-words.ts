import { readFile } from 'node:fs/promises';
import { stripVTControlCharacters } from 'node:util';

const MAX_LENGTH = 300;

/** The line of a failed program's output that most likely says why, fit to print. */
export async function lastWords(logFile: string): Promise<string | undefined> {
  const output = stripVTControlCharacters(await readFile(logFile, 'utf8').catch(() => ''));
  const lines = output
    .split(/[\r\n]/)
    .map((line) => line.trim())
    .filter(Boolean);
  const line =
    lines.findLast((text) => /^(\w*error|panic|critical|fatal)\b/i.test(text)) ?? lines.at(-1);
  return line?.slice(0, MAX_LENGTH);
}
