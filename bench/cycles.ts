import { bundleBaseline, startBaseline } from './baseline.js';
import { Caller, embeddedServer, type Setting, startCommand, writeAgent } from './holdpoint.js';
import {
  atLeast,
  atMost,
  inParallel,
  inTurn,
  median,
  milliseconds,
  type Row,
  timed,
} from './measure.js';
import { callsOf, type History, historyOf } from './server.js';

const ROUNDS = 5;
const WARM_UP = 32;
const BURST = 96;
const AT_ONCE = 32;
/** In a row, since the stock server's rate limits let a cycle through quicker after a rest. */
const LONE_CYCLES = 15;

const NAMES = ['holdpoint', 'floor', 'usual'] as const;

/** Cycles a second, one cycle alone, and what a cycle and a long task ask of the server. */
export async function cycles(setting: Setting): Promise<Row[]> {
  const options = { program: setting.program, bundle: await bundleBaseline() };
  const dir = writeAgent(setting);
  const caller = new Caller(await startCommand('run', { ...setting, dir }), setting);
  const holdpoint = { ...embeddedServer(dir), cycle: () => caller.cycle() };
  const floor = await startBaseline('floor', options);
  const usual = await startBaseline('usual', options);
  const subjects = { holdpoint, floor, usual };
  const each = (measure: (cycle: () => Promise<string>) => Promise<number | number[]>) => ({
    holdpoint: () => measure(holdpoint.cycle),
    floor: () => measure(floor.cycle),
    usual: () => measure(usual.cycle),
  });

  console.error('Bursts of cycles');
  for (const { cycle } of Object.values(subjects)) await inParallel(WARM_UP, 8, cycle);
  const rate = await inTurn(ROUNDS, each(burst));
  console.error('Lone cycles');
  const lone = await inTurn(ROUNDS, each(oneByOne));

  console.error('Histories and calls');
  const costs: Row[] = [];
  for (const [name, subject] of Object.entries(subjects)) {
    const history = size(await historyOf(subject, await subject.cycle()));
    const calls = (await callsOf(subject, () => oneByOne(subject.cycle))) / LONE_CYCLES;
    costs.push({
      what: `A cycle's cost: ${name}`,
      measured: `${history}, ${calls.toFixed(0)} calls`,
    });
  }
  const paused = await historyOf(holdpoint, await caller.pause());
  const short = await historyOf(holdpoint, await caller.converse(10));
  // A longer one would continue as new, and only its last run would be measured.
  const long = await historyOf(holdpoint, await caller.converse(50));
  await Promise.all([holdpoint.client.connection.close(), floor.stop(), usual.stop()]);

  return [
    ...NAMES.map((name) => ({ what: `One cycle: ${name}`, measured: milliseconds(lone[name]) })),
    atMost('One cycle: holdpoint / floor', median(lone.holdpoint) / median(lone.floor), 1.35),
    ...NAMES.map((name) => ({
      what: `Cycles a second: ${name}`,
      measured: median(rate[name]).toFixed(1),
    })),
    atLeast(
      'Cycles a second: holdpoint / floor',
      median(rate.holdpoint) / median(rate.floor),
      0.75,
    ),
    ...costs,
    { what: 'History of a waiting task', measured: size(paused) },
    { what: 'History of 10 turns', measured: size(short) },
    { what: 'History of 50 turns', measured: size(long) },
    atMost('History bytes: 50 turns / 10', long.bytes / short.bytes, 5.5),
  ];
}

/** Gives cycles a second. */
export async function burst(cycle: () => Promise<string>): Promise<number> {
  return (1000 * BURST) / (await timed(() => inParallel(BURST, AT_ONCE, cycle)));
}

export async function oneByOne(cycle: () => Promise<string>): Promise<number[]> {
  const times: number[] = [];
  while (times.length < LONE_CYCLES) times.push(await timed(cycle));
  return times;
}

export function size({ events, bytes }: History): string {
  return `${events} events, ${bytes} bytes`;
}
