/** `npm run soak`: tasks with questions, approvals and side effects, among `kill -9`s. */

import { resolve } from 'node:path';
import { Command } from 'commander';
import { atLeast, inScratchFolder } from './program.js';
import { report } from './report.js';
import { type Settings, soak } from './soak.js';

const settings = new Command('npm run soak --')
  .description(
    'Kills gateways, workers, Temporal and the database under load, and checks that nothing is lost.',
  )
  .option('--tasks <count>', 'how many tasks to play', atLeast(1), 300)
  .option('--kills <count>', 'how many processes to kill', atLeast(0), 30)
  .option('--seed <number>', 'fixes the tasks and the order of the kills', atLeast(0), 1)
  .option('--concurrency <count>', 'how many tasks are under way at once', atLeast(1), 30)
  .option('--minutes <count>', 'after this long, what is unfinished is stuck', atLeast(1), 120)
  .option('--mid-call', 'kill a worker when it is inside a call that is not idempotent')
  .option(
    '--release <folder>',
    'begin on this built checkout of 0.1.0, and upgrade',
    (path: string) => resolve(path),
  )
  .parse()
  .opts<Settings>();

const title = `${settings.tasks} tasks and ${settings.kills} kills, seed ${settings.seed}`;
await inScratchFolder(title, async (dir) => report(await soak(settings, dir), settings));
