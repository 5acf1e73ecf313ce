/** `npm run soak`: tasks with questions, approvals and side effects, among `kill -9`s. */

import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Command, InvalidArgumentError } from 'commander';
import { report } from './report.js';
import { type Settings, soak } from './soak.js';

const settings = new Command('npm run soak --')
  .description('Kills gateways, workers and Temporal under load, and checks that nothing is lost.')
  .option('--tasks <count>', 'how many tasks to play', atLeast(1), 300)
  .option('--kills <count>', 'how many processes to kill', atLeast(0), 30)
  .option('--seed <number>', 'fixes the tasks and the order of the kills', atLeast(0), 1)
  .option('--concurrency <count>', 'how many tasks are under way at once', atLeast(1), 30)
  .option('--minutes <count>', 'after this long, what is unfinished is stuck', atLeast(1), 120)
  .option('--mid-call', 'kill a worker when it is inside a call that is not idempotent')
  .parse()
  .opts<Settings>();

function atLeast(least: number): (text: string) => number {
  return (text) => {
    if (/^\d{1,9}$/.test(text) && Number(text) >= least) return Number(text);
    throw new InvalidArgumentError(`Give a whole number of at least ${least}.`);
  };
}

// An exit ends every process that the soak started. A signal's own way out would not.
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));

const dir = mkdtempSync(join(tmpdir(), 'holdpoint-soak-'));
console.log(
  `${settings.tasks} tasks and ${settings.kills} kills, seed ${settings.seed}, in ${dir}`,
);
const passed = report(await soak(settings, dir), settings);
console.log(passed ? '\nPassed.' : `\nFailed. The logs and Temporal's database stay in ${dir}.`);
if (passed) process.on('exit', () => rmSync(dir, { recursive: true, force: true, maxRetries: 5 }));
process.exit(passed ? 0 : 1);
