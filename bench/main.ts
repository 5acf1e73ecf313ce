import { availableParallelism, cpus } from 'node:os';
import { findProgram } from '../src/temporal/embedded/program.js';
import { startProvider } from '../test/support/provider/index.js';
import { idleAgents } from './agents.js';
import { cycles } from './cycles.js';
import { longTask } from './long-task.js';
import type { Row } from './measure.js';
import { outsideRequests } from './outside.js';
import { removeScratch, stopAll } from './processes.js';
import { recordCycles, recordSize } from './record.js';
import { startUp } from './start-up.js';
import { waiting } from './waiting.js';

const PARTS = new Map(
  Object.entries({
    cycles,
    outside: outsideRequests,
    start: startUp,
    waiting,
    agents: idleAgents,
    'long-task': longTask,
    'record-cycles': recordCycles,
    'record-size': recordSize,
  }),
);

const names = process.argv.length > 2 ? process.argv.slice(2) : [...PARTS.keys()];
const unknown = names.find((name) => !PARTS.has(name));
if (unknown) {
  console.error(`There is no part "${unknown}". The parts are ${[...PARTS.keys()].join(', ')}.`);
  process.exit(1);
}

const setting = {
  program: await findProgram({ progress: console.error }),
  provider: await startProvider(),
};
console.log(`Node ${process.version}, ${availableParallelism()} cores of ${cpus()[0]?.model}\n`);
try {
  for (const name of names) {
    const rows = (await PARTS.get(name)?.(setting)) ?? [];
    console.log(`${rows.map(format).join('\n')}\n`);
    await stopAll();
  }
} finally {
  await stopAll();
  await setting.provider.close();
  removeScratch();
}

function format({ what, measured, target, met }: Row): string {
  const verdict = target ? `${met ? 'met' : 'MISSED'}: ${target}` : '';
  return `${what.padEnd(52)}${measured.padEnd(24)}${verdict}`.trimEnd();
}
