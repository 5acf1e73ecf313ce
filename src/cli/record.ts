/** `export`, `verify` and `rebuild`. With no service running, they work on the folder's database itself. */

import { randomUUID } from 'node:crypto';
import { createReadStream, createWriteStream, existsSync } from 'node:fs';
import { rename, rm } from 'node:fs/promises';
import { dirname, resolve } from 'node:path';
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { loadManifest } from '../agents/manifest/load.js';
import { hasCode } from '../client/errors.js';
import { Link } from '../client/link.js';
import { printable } from '../client/terminal/printable.js';
import { messageOf, UserError } from '../core/errors.js';
import { readTextFile } from '../lib/files.js';
import { stateFolderIn } from '../lib/state-folder.js';
import { Database } from '../record/database.js';
import { exportOf, type Line } from '../record/export.js';
import { rebuild as rebuildRecord } from '../record/rebuild.js';
import { describeLocation, recordSettings } from '../record/settings.js';
import { keysOfFolder, loadSigner, publicKeysIn, TrustedKeys } from '../record/signing.js';
import { BrokenChain, type Verified, verifyLines } from '../record/verify.js';
import { TaskError } from '../tasks/errors.js';
import { EXIT, type Exit } from './client/exit.js';
import { type Location, locate, type Whereabouts } from './client/locate.js';
import { print, printJson } from './client/screen.js';
import { readSpan } from './client/span.js';

interface ExportOptions extends Whereabouts {
  out: string;
  from?: string;
  to?: string;
}

interface VerifyOptions extends Whereabouts {
  publicKey?: string[];
  since?: string;
  json?: boolean;
}

/** The file appears whole or not at all, so a failure never takes the place of an older export. */
export async function exportRecord(options: ExportOptions): Promise<Exit> {
  const { from, to } = readSpan(options, Date.now());
  const span = { ...(from && { from: from.toISOString() }), ...(to && { to: to.toISOString() }) };
  const service = await locate(options).catch((error: unknown) => {
    if (!hasCode(error, 'unreachable')) throw error;
  });
  let [count, last] = [0, undefined as unknown];
  async function* texts(lines: AsyncIterable<unknown>): AsyncGenerator<string> {
    for await (const line of lines) {
      [count, last] = [count + 1, line];
      yield `${JSON.stringify(line)}\n`;
    }
    if (!('checkpoint' in Object(last))) throw new UserError('The export broke off. Try again.');
  }

  const lines = service ? fromService(service, span) : fromFolder(await folderOf(options), span);
  if (options.out === '-') {
    await pipeline(texts(lines), process.stdout, { end: false });
    return EXIT.done;
  }
  const draft = `${options.out}.${randomUUID()}`;
  try {
    await pipeline(texts(lines), createWriteStream(draft, { mode: 0o600, flush: true }));
    await rename(draft, options.out);
  } catch (error) {
    await rm(draft, { force: true }).catch(() => {});
    const { syscall, code } = error as NodeJS.ErrnoException;
    throw syscall ? new UserError(`Cannot write ${options.out}: ${code}.`) : error;
  }
  print(`Wrote ${entries(count - 2)} and a signed checkpoint to ${options.out}.`);
  return EXIT.done;
}

export async function verify(file: string | undefined, options: VerifyOptions): Promise<Exit> {
  const keys = await keysFor(options);
  const { since, json } = options;
  const older = since === undefined ? undefined : await verifyOlder(since, keys);
  const remote = options.url ?? (options.manifest ? undefined : process.env.HOLDPOINT_URL);
  const lines =
    file !== undefined
      ? fromFile(file)
      : remote
        ? fromService(await locate(options), {})
        : fromFolder(await folderOf(options), {});
  try {
    const verified = await verifyLines(lines, keys, older);
    if (json) printJson({ ok: true, ...verified });
    else print(describe(verified, older));
    return EXIT.done;
  } catch (error) {
    if (!(error instanceof BrokenChain)) throw error;
    if (json) printJson({ ok: false, problem: error.message });
    else print(printable(`${file ?? 'The record'} does not verify. ${error.message}`));
    return EXIT.mistake;
  }
}

export async function rebuild(options: Whereabouts): Promise<Exit> {
  const database = openDatabase(await folderOf(options));
  await rebuildRecord(database)
    .catch(forPeople)
    .finally(() => database.close());
  print('The index is rebuilt. A gateway now copies again all that Temporal holds.');
  return EXIT.done;
}

function verifyOlder(file: string, keys: TrustedKeys): Promise<Verified> {
  return verifyLines(fromFile(file), keys).catch((error: unknown) => {
    if (!(error instanceof BrokenChain)) throw error;
    throw new UserError(`${file}, given as --since, does not verify itself. ${error.message}`);
  });
}

/** Never a key from the export, or from the service that made it: a forger would bring their own. */
async function keysFor(options: VerifyOptions): Promise<TrustedKeys> {
  if (!options.publicKey) {
    const keys = await keysOfFolder(await folderOf(options));
    if (keys.jwks.length > 0) return keys;
    throw new UserError(
      "This folder has no signing key. Give the public one with --public-key: the service's /.well-known/jwks.json, saved as a file.",
    );
  }
  const given = options.publicKey.map(async (typed) => {
    try {
      return await publicKeysIn(existsSync(typed) ? await readTextFile(typed) : typed);
    } catch {
      throw new UserError(
        '--public-key is neither an Ed25519 public key nor a file with one. It takes what /.well-known/jwks.json gives, one key of that or its "x", or PEM.',
      );
    }
  });
  return new TrustedKeys((await Promise.all(given)).flat());
}

function describe({ span, erased, signedAt, ...found }: Verified, older?: Verified): string {
  return [
    `Verified ${entries(found.entries)}${span ? `, from number ${span.first}` : ''}, signed ${signedAt}.`,
    erased > 0 && `The content of ${entries(erased)} has been erased.`,
    older && `It goes on from the older export, which ends at entry ${older.length}.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function entries(count: number): string {
  return `${count.toLocaleString('en')} ${count === 1 ? 'entry' : 'entries'}`;
}

/** The state folder. Reading the manifest also sets the variables of its `.env`. */
async function folderOf({ manifest }: Whereabouts): Promise<string> {
  const file = resolve(manifest ?? 'murmur.yaml');
  if (!manifest && !existsSync(file)) return stateFolderIn(dirname(file));
  return (await loadManifest(file, { role: 'install' })).service.stateDir;
}

function openDatabase(stateDir: string): Database {
  const { location } = recordSettings({ stateDir, embedded: false });
  if (location.engine === 'postgres' || existsSync(location.file)) return new Database(location);
  throw new UserError(
    `There is no record here: ${describeLocation(location)} does not exist. Go to the service's folder, or set HOLDPOINT_DATABASE_URL.`,
  );
}

async function* fromFolder(
  stateDir: string,
  span: { from?: string; to?: string },
): AsyncGenerator<Line> {
  const database = openDatabase(stateDir);
  try {
    yield* exportOf(database, () => loadSigner(stateDir), span);
  } catch (error) {
    forPeople(error);
  } finally {
    await database.close();
  }
}

async function* fromService(
  { url, token }: Location,
  span: { from?: string; to?: string },
): AsyncGenerator<unknown> {
  const body = await new Link({ url, token, retryForMs: 0 }).call((api) => api.export(span));
  for await (const line of linesIn(Readable.fromWeb(body as never), 'The export')) {
    const { error } = Object(line);
    if (error) throw new UserError(error.message);
    yield line;
  }
}

function fromFile(file: string): AsyncGenerator<unknown> {
  return linesIn(createReadStream(file), file);
}

/** A line that is not JSON is given as its text, so that whoever checks it can say which it is. */
async function* linesIn(input: Readable, name: string): AsyncGenerator<unknown> {
  try {
    for await (const line of createInterface({ input, crlfDelay: Infinity })) {
      // This also takes off a byte order mark.
      const text = line.trim();
      if (text) yield parsed(text);
    }
  } catch (error) {
    throw new UserError(`${name} cannot be read: ${messageOf(error)}.`);
  } finally {
    input.destroy();
  }
}

function parsed(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function forPeople(error: unknown): never {
  throw error instanceof TaskError ? new UserError(error.message) : error;
}
