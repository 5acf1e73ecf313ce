import { execFile } from 'node:child_process';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import type { AuditEntry } from '../src/core/audit.js';
import { CLI } from './cluster.js';
import { append } from './receiver.js';

const CATCH_UP_MS = 90_000;

export interface Exported {
  /** By task. */
  trails: Map<string, AuditEntry[]>;
  /** What `holdpoint verify` said, if it failed. */
  flaw?: string;
}

/** Exports the record once it has the end of these tasks, or has had its time, and verifies that. */
export async function readRecord(
  download: () => Promise<string>,
  { dir, taskIds }: { dir: string; taskIds: string[] },
): Promise<Exported> {
  for (const giveUpAt = Date.now() + CATCH_UP_MS; ; await sleep(2000)) {
    const text = await download();
    const trails = new Map<string, AuditEntry[]>();
    for (const line of text.trim().split('\n')) {
      const { taskId, content } = JSON.parse(line);
      if (content) append(trails, taskId, content.entry);
    }
    const hasEnded = (id: string) => trails.get(id)?.some(({ type }) => type === 'task.ended');
    if (!taskIds.every(hasEnded) && Date.now() < giveUpAt) continue;

    await writeFile(join(dir, 'export.jsonl'), text);
    const verifying = promisify(execFile)(process.execPath, [CLI, 'verify', 'export.jsonl'], {
      cwd: dir,
      env: {},
    });
    const flaw = await verifying.then(
      () => undefined,
      ({ stdout, stderr }) => `${stdout}${stderr}`.trim(),
    );
    return { trails, flaw };
  }
}
