import { bundleBaseline, startBaseline } from './baseline.js';
import { type Setting, startCommand, writeAgent } from './holdpoint.js';
import { atMost, inTurn, median, milliseconds, type Row } from './measure.js';
import { scratchFolder } from './processes.js';

const STARTS = 7;

/** From the launch to ready, on a database that exists. */
export async function startUp(setting: Setting): Promise<Row[]> {
  const dir = writeAgent(setting);
  const bare = { program: setting.program, bundle: await bundleBaseline(), dir: scratchFolder() };
  const starts = {
    holdpoint: () => timeStart(() => startCommand('run', { ...setting, dir })),
    bare: () => timeStart(() => startBaseline('floor', bare)),
  };
  console.error('Starts');
  await inTurn(1, starts);
  const warm = await inTurn(STARTS, starts);
  return [
    { what: 'Start: holdpoint run', measured: milliseconds(warm.holdpoint) },
    { what: 'Start: server and bare worker', measured: milliseconds(warm.bare) },
    atMost('Start: holdpoint / bare', median(warm.holdpoint) / median(warm.bare), 1.3),
  ];
}

async function timeStart(start: () => Promise<{ stop(): Promise<void> }>): Promise<number> {
  const before = performance.now();
  const started = await start();
  const elapsed = performance.now() - before;
  await started.stop();
  return elapsed;
}
