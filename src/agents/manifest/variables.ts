import { statSync } from 'node:fs';
import { join } from 'node:path';
import { messageOf, UserError } from '../../core/errors.js';
import { readTextFile } from '../../lib/files.js';
import { builtInNamed } from './built-ins.js';
import type { Field } from './field.js';
import { driverField } from './murmur.js';
import type { Report } from './report.js';

/** What the process is going to do, and so which variables it must have. */
export type Role = 'all' | 'worker' | 'gateway' | 'tools' | 'install';

export type Variables = Record<string, string | undefined>;

/** Takes the place of a value that names a variable which is not set. */
export const UNSET = '\0unset';

/** `${NAME}` or `${NAME:-default}`; with a second `$` in front, plain text. */
const VARIABLE = /\$(\$?)\{([A-Za-z_]\w*)(?::-([^{}]*))?\}/g;

/** What decides which variables a process must have. */
export interface Needs {
  role: Role;
  /** The agents whose tasks it runs, if its role runs any. Absent: all. */
  working?: readonly string[];
}

/** The fields, by label, that only an agent's own worker uses. */
const OF_WORKER = /^(inference\.|artifacts\[\d+]\.(gateway|mcp|config|agent\.))/;

/** The fields, by label, that each role can do without. */
const NOT_NEEDED: Record<Role, RegExp | undefined> = {
  all: undefined,
  // It sends to people, so it must know who they are.
  worker:
    /^network\.(authentication(?!\.credentials\..+\.(slack|email|oidc)$)|internal_port)|\.slack\.(signing_secret|app_token)$/,
  gateway: /^notifications\[\d+]\.(webhook|slack\.(webhook_url|channel)|email\.(smtp_url|from))/,
  // It runs the tools, with no real model, callers or receivers.
  tools:
    /^(network\.|artifacts\[\d+]\.gateway|inference\.(model|compaction\.model|endpoint|api_key)|notifications)/,
  // It needs only to know what the artifacts are.
  install: /^(?!artifacts\[\d+]\.(name|version|runtime)$)/,
};

/** Expands the variables in place, and returns their names. It refuses those that are needed and not set. */
export function expandVariables(
  root: Field,
  variables: Variables,
  { role, working }: Needs,
  report: Report,
): Set<string> {
  const used = new Set<string>();
  const unset: { field: Field; names: string[] }[] = [];
  for (const field of textsBelow(root)) {
    const text = field.text ?? '';
    if (/^inference\.(compaction\.)?system_prompt$/.test(field.label)) {
      warnOfVariables(field, report);
      continue;
    }
    const names: string[] = [];
    const expanded = text.replace(VARIABLE, (whole, escaped, name: string, fallback?: string) => {
      if (escaped) return whole.slice(1);
      used.add(name);
      const value = (Object.hasOwn(variables, name) && variables[name]) || fallback;
      if (value === undefined) names.push(name);
      return value ?? '';
    });
    if (names.length > 0) unset.push({ field, names });
    if (expanded !== text) field.replace(names.length > 0 ? UNSET : expanded);
  }
  const runsElsewhere =
    role === 'gateway' || working?.includes(root.at('name').text?.trim() ?? '') === false;
  for (const { field, names } of unset) {
    if (runsElsewhere && OF_WORKER.test(field.label)) continue;
    if (NOT_NEEDED[role]?.test(field.label) || isOfIdleDriver(field, root)) continue;
    const lacking = names.map(
      (name) => `${name}, which is ${name in variables ? 'empty' : 'not set'}`,
    );
    report.refuse(
      field,
      `needs the variable ${lacking.join(', and ')}. Export it, or set it in a .env file beside the manifest.`,
    );
  }
  return used;
}

function textsBelow(field: Field): Field[] {
  return field.children.flatMap((child) => (child.text === undefined ? textsBelow(child) : child));
}

/** A prompt goes to the provider and into history, where no variable's value should land. */
function warnOfVariables(prompt: Field, report: Report): void {
  const [variable] = /\$\{[A-Z][A-Z\d_]*\}/.exec(prompt.text ?? '') ?? [];
  if (!variable) return;
  report.warn(
    prompt,
    `is sent as written, so ${variable} is not expanded. If that is meant, move the prompt to a system_prompt_file.`,
  );
}

/** A manifest may declare several drivers, and needs the key of the one in use alone. */
function isOfIdleDriver({ path }: Field, root: Field): boolean {
  if (path[0] !== 'artifacts' || path[2] !== 'gateway') return false;
  const owner = root.at(...path.slice(0, 2), 'name');
  return builtInNamed(owner.text) !== builtInNamed(driverField(root).text);
}

/** The variables of the folder's `.env`, if it has one. */
export async function readDotenv(dir: string): Promise<Record<string, string>> {
  const file = join(dir, '.env');
  // A Python virtual environment is often a folder of the same name.
  if (statSync(file, { throwIfNoEntry: false })?.isDirectory() ?? true) return {};
  const text = await readTextFile(file).catch((error) => {
    throw new UserError(`Cannot read ${file}: ${messageOf(error)}`);
  });
  return (await import('dotenv')).parse(text);
}
