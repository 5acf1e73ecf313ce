/** What the two soaks share as commands. */

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { InvalidArgumentError } from 'commander';

export function atLeast(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number of at least ${least}.`);
  };
}

/** Plays a soak in a new folder, and exits with whether it passed. Only a failure leaves the folder. */
export async function inScratchFolder(
  title: string,
  play: (dir: string) => Promise<boolean>,
): Promise<never> {
  // An exit ends every process that the soak started. A signal's own way out would not.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));

  const dir = mkdtempSync(join(tmpdir(), 'holdpoint-soak-'));
  console.log(`${title}, in ${dir}`);
  const passed = await play(dir);
  console.log(passed ? '\nPassed.' : `\nFailed. The logs and Temporal's database stay in ${dir}.`);
  if (passed)
    process.on('exit', () => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
  process.exit(passed ? 0 : 1);
}
