/** A task's files, from the disk and to it. */

import { mkdir, readFile, stat, writeFile } from 'node:fs/promises';
import { basename, join, parse } from 'node:path';
import type { NewFile } from '../../client/api.js';
import { describeFile, filesOf } from '../../client/task-text.js';
import { printableLine } from '../../client/terminal/printable.js';
import { viewRows } from '../../client/terminal/request-view.js';
import { cyan, dim } from '../../client/terminal/style.js';
import { messageOf, UserError } from '../../core/errors.js';
import { type FileRef, safeName } from '../../core/files.js';
import { formatBytes, LIMITS } from '../../core/limits.js';
import {
  type ClientOptions,
  type Connection,
  findTask,
  openConnection,
  shortId,
} from './connection.js';
import { EXIT, type Exit } from './exit.js';
import { print, printJson } from './screen.js';

export async function readToSend(path: string): Promise<NewFile> {
  try {
    if ((await stat(path)).size > LIMITS.fileBytes) {
      throw new Error(`A file is limited to ${formatBytes(LIMITS.fileBytes)}.`);
    }
    return { name: basename(path), bytes: await readFile(path) };
  } catch (error) {
    throw new UserError(`Cannot attach ${path}: ${messageOf(error)}`);
  }
}

export async function download(
  id: string,
  names: string[],
  options: ClientOptions & { out?: string },
): Promise<Exit> {
  const task = await findTask(await openConnection(options), id);
  const files = filesOf(await task.get());
  if (files.length === 0) throw new UserError('The task has no files.');
  const unknown = names.find((name) => !files.some((file) => file.name === name));
  if (unknown !== undefined) {
    const known = files.map(({ name }) => JSON.stringify(name)).join(', ');
    throw new UserError(`The task has no file ${JSON.stringify(unknown)}. It has ${known}.`);
  }
  const saved: (FileRef & { path: string })[] = [];
  for (const file of files.filter(({ name }) => names.length === 0 || names.includes(name))) {
    const path = await save(options.out ?? '.', safeName(file.name), await task.download(file));
    saved.push({ ...file, path });
    if (!options.json) print(printableLine(path));
  }
  if (options.json) printJson({ files: saved });
  return EXIT.done;
}

/** It replaces nothing. If other bytes have the name, it takes the first number that is free. */
async function save(folder: string, fileName: string, bytes: Buffer): Promise<string> {
  const { name, ext } = parse(fileName);
  for (let copy = 1; ; copy++) {
    const path = join(folder, copy === 1 ? fileName : `${name}-${copy}${ext}`);
    const there = await readFile(path).catch(() => undefined);
    if (there?.equals(bytes)) return path;
    if (there) continue;
    try {
      await mkdir(folder, { recursive: true });
      await writeFile(path, bytes, { flag: 'wx' });
      return path;
    } catch (error) {
      throw new UserError(`Cannot write ${path}: ${messageOf(error)}`);
    }
  }
}

export function viewFiles(connection: Connection, taskId: string, files: FileRef[]): string {
  const lines = files.map(
    (file) => `${printableLine(file.name)}  ${dim(printableLine(describeFile(file)))}`,
  );
  return viewRows([
    ['Files', lines.join('\n')],
    ['To save', cyan(connection.command('download', shortId(taskId)))],
  ]);
}
