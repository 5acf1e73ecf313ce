import type { Client } from '@temporalio/client';
import { bundleBaseline, startBaseline } from './baseline.js';
import { Caller, embeddedClient, type Setting, startCommand, writeAgent } from './holdpoint.js';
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

const WARM_UP = 64;
const LONE_CYCLES = 75;
const BURSTS = 5;
const BURST = 96;
const AT_ONCE = 32;

/** One cycle alone, cycles a second, and the history that a cycle and a long task leave. */
export async function cycles(setting: Setting): Promise<Row[]> {
  const options = { program: setting.program, bundle: await bundleBaseline() };
  const dir = writeAgent(setting);
  const holdpoint = new Caller(await startCommand('run', { ...setting, dir }), setting);
  const floor = await startBaseline('floor', options);
  const usual = await startBaseline('usual', options);
  const each = (measure: (cycle: () => Promise<string>) => Promise<number>) => ({
    holdpoint: () => measure(() => holdpoint.cycle()),
    floor: () => measure(floor.cycle),
    usual: () => measure(usual.cycle),
  });

  await inTurn(
    1,
    each((cycle) => timed(() => inParallel(WARM_UP, 8, cycle))),
  );
  const lone = await inTurn(LONE_CYCLES, each(timed));
  const rate = await inTurn(
    BURSTS,
    each(async (cycle) => (1000 * BURST) / (await timed(() => inParallel(BURST, AT_ONCE, cycle)))),
  );

  const client = embeddedClient(dir);
  const ours = await historyOf(client, await holdpoint.cycle());
  const paused = await historyOf(client, await holdpoint.pause());
  const bare = await historyOf(floor.client, await floor.cycle());
  const short = await historyOf(client, await holdpoint.converse(10));
  const long = await historyOf(client, await holdpoint.converse(100));
  await Promise.all([client.connection.close(), floor.stop(), usual.stop()]);

  const names = ['holdpoint', 'floor', 'usual'] as const;
  const size = ({ events, bytes }: History): string => `${events} events, ${bytes} bytes`;
  return [
    ...names.map((name) => ({ what: `One cycle: ${name}`, measured: milliseconds(lone[name]) })),
    atMost('One cycle: holdpoint / floor', median(lone.holdpoint) / median(lone.floor), 1.5),
    atMost('One cycle: holdpoint / usual', median(lone.holdpoint) / median(lone.usual), 0.5),
    ...names.map((name) => ({
      what: `Cycles a second: ${name}`,
      measured: median(rate[name]).toFixed(1),
    })),
    atLeast('Cycles a second: holdpoint / floor', median(rate.holdpoint) / median(rate.floor), 0.6),
    { what: 'History of a cycle: holdpoint', measured: size(ours) },
    { what: 'History of a cycle: floor', measured: size(bare) },
    { what: 'History of a waiting task', measured: size(paused) },
    { what: 'History of 10 turns', measured: size(short) },
    { what: 'History of 100 turns', measured: size(long) },
    atMost('History bytes: 100 turns / 10', long.bytes / short.bytes, 11),
  ];
}

interface History {
  events: number;
  bytes: number;
}

async function historyOf(client: Client, workflowId: string): Promise<History> {
  const { historyLength, historySize = 0 } = await client.workflow.getHandle(workflowId).describe();
  return { events: historyLength, bytes: historySize };
}
