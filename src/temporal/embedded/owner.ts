import { execFileSync } from 'node:child_process';
import { readFileSync, statSync } from 'node:fs';
import { z } from 'zod';

/** A process that serves a state folder, recorded so that no other can be taken for it. */
export const ownerSchema = z.object({
  pid: z.int().positive(),
  /** When it began. A later process with the same pid has another. */
  birth: z.string(),
  /** The folder's inode. A copy of the folder holds the record too, but is not served. */
  folder: z.string(),
});
export type Owner = z.infer<typeof ownerSchema>;

export function describeOwner(pid: number, stateDir: string): Owner {
  return { pid, birth: birthOf(pid) ?? 'ended', folder: identify(stateDir) };
}

export function isAlive({ pid, birth, folder }: Owner, stateDir: string): boolean {
  return folder === identify(stateDir) && birth === birthOf(pid);
}

function identify(folder: string): string {
  const { dev, ino } = statSync(folder, { bigint: true });
  return `${dev}:${ino}`;
}

/** Undefined for a process that has ended, even if its parent has yet to collect it. */
function birthOf(pid: number): string | undefined {
  try {
    if (process.platform === 'linux') return birthOnLinux(pid);
    if (process.platform === 'win32') {
      return (
        ask('powershell', '-NoProfile', '-Command', `(Get-Process -Id ${pid}).StartTime.Ticks`) ||
        undefined
      );
    }
    const [state, ...start] = ask('/bin/ps', '-o', 'state=,lstart=', '-p', String(pid)).split(
      /\s+/,
    );
    return state?.startsWith('Z') ? undefined : start.join(' ');
  } catch {
    return undefined;
  }
}

function birthOnLinux(pid: number): string | undefined {
  const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
  // Counted from the end of the name, which may itself hold spaces.
  const { 1: state, 18: threads, 20: start } = stat.slice(stat.lastIndexOf(')') + 1).split(' ');
  // The state is the main thread's. Ports and files stay open until the last thread is gone.
  if (state === 'Z' && Number(threads) <= 1) return undefined;
  return `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()}/${start}`;
}

function ask(program: string, ...args: string[]): string {
  const env = { ...process.env, LC_ALL: 'C', TZ: 'UTC' };
  return execFileSync(program, args, { env, encoding: 'utf8', stdio: 'pipe' }).trim();
}
