import { existsSync, mkdirSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { gunzipSync, gzipSync } from 'node:zlib';
import { Client, Connection } from '@temporalio/client';
import { historyFromJSON } from '@temporalio/common/proto-utils';
import proto from '@temporalio/proto';
import { readEvents } from '../../src/tasks/history/events.js';
import { TaskLog } from '../../src/tasks/history/log.js';

const { History } = proto.temporal.api.history.v1;
const COMPRESS_OVER = 100_000;

/** `readings` holds what the gateway of each history's own release made of it. */
type Folder = 'histories' | 'readings';

/** Each is `VERSION/NAME.KIND`, where the kind is a task's state or another type of workflow. */
export function historyNames() {
  return readdirSync(new URL('histories/', import.meta.url), { recursive: true })
    .filter((file) => /\.json(\.gz)?$/.test(file))
    .map((file) => file.replace(/\.json(\.gz)?$/, ''));
}

export function isTask(name: string) {
  return /\.(submitted|working|input-required|completed|failed|canceled|rejected)$/.test(name);
}

export function load(folder: Folder, name: string) {
  const [plain, compressed] = filesOf(folder, name);
  const bytes = existsSync(plain) ? readFileSync(plain) : gunzipSync(readFileSync(compressed));
  return JSON.parse(bytes.toString());
}

/** What was once recorded is never replaced. */
export function saveOnce(folder: Folder, name: string, value: unknown) {
  const [plain, compressed] = filesOf(folder, name);
  if (existsSync(plain) || existsSync(compressed)) return;
  mkdirSync(new URL('.', plain), { recursive: true });
  const text = `${JSON.stringify(value)}\n`;
  if (text.length > COMPRESS_OVER) writeFileSync(compressed, gzipSync(text));
  else writeFileSync(plain, text);
}

function filesOf(folder: Folder, name: string) {
  return ['json', 'json.gz'].map((type) => new URL(`${folder}/${name}.${type}`, import.meta.url));
}

export async function eventsOf(name: string) {
  const converter = new Client({ connection: Connection.lazy() }).options.loadedDataConverter;
  // Through the wire format, which gives numbers the types that they have from a server.
  const served = History.decode(History.encode(historyFromJSON(load('histories', name))).finish());
  return readEvents(served, converter);
}

export async function logOf(name: string) {
  const log = new TaskLog();
  for (const event of await eventsOf(name)) log.apply(event);
  return log;
}

/** All that this build's gateway makes of a task's history. */
export async function readingOf(name: string) {
  const { trail, updates, replies, notes } = await logOf(name);
  const verdicts = [...replies].map(([id, { verdict }]) => ({ id, verdict }));
  return JSON.parse(JSON.stringify({ trail, updates, verdicts, notes: [...notes.values()] }));
}
