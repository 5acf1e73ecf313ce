import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createLogger } from '../src/lib/log.js';
import { startEmbedded } from '../src/temporal/embedded/server.js';
import { Caller, type Setting, startCommand, writeAgent } from './holdpoint.js';
import { atMost, inParallel, inTurn, median, milliseconds, type Row, timed } from './measure.js';
import { residentMegabytes, scratchFolder, stopAll } from './processes.js';

const [FEW, SOME, MANY] = [100, 1000, 10_000];
const SAMPLES = 30;
const INBOX_PAGE = 25;
const SETTLE_MS = 3000;

/** What waiting tasks cost, with the worker and the gateway apart so that each has its own memory. */
export async function waiting(setting: Setting): Promise<Row[]> {
  const stateDir = scratchFolder();
  const server = await startEmbedded({ stateDir, log: createLogger(), progress: console.error });
  try {
    const place = {
      ...setting,
      dir: writeAgent(setting),
      address: server.target.connectionOptions.address,
    };
    const worker = await startCommand('worker', place);
    const gateway = await startCommand('gateway', place);
    const caller = new Caller(gateway, setting);
    const paused: string[] = [];
    async function growTo(count: number): Promise<void> {
      console.error(`Pausing tasks, up to ${count}`);
      await inParallel(count - paused.length, 32, async () => paused.push(await caller.pause()));
      await sleep(SETTLE_MS);
    }

    await inParallel(64, 8, () => caller.cycle());
    await growTo(FEW);
    const few = await latencies(caller, paused);
    await growTo(SOME);
    const someMemory = residentMegabytes(worker.pid);
    await growTo(MANY);
    const manyMemory = residentMegabytes(worker.pid);
    const gatewayMemory = residentMegabytes(gateway.pid);
    const disk = statSync(join(stateDir, 'temporal.db')).size / MANY;
    const many = await latencies(caller, paused);

    return [
      { what: `Worker's MB at ${SOME} waiting`, measured: someMemory.toFixed(2) },
      atMost(`Worker's MB at ${MANY} waiting`, manyMemory, 350),
      atMost(`Worker's MB: ${MANY} / ${SOME}`, manyMemory / someMemory, 1.2),
      { what: `Gateway's MB at ${MANY} waiting`, measured: gatewayMemory.toFixed(2) },
      { what: 'Database for each waiting task', measured: `${(disk / 1000).toFixed(1)} kB` },
      ...(['inbox', 'GetTask', 'reply'] as const).flatMap((name) => [
        { what: `${name} at ${FEW} waiting`, measured: milliseconds(few[name]) },
        { what: `${name} at ${MANY} waiting`, measured: milliseconds(many[name]) },
        atMost(`${name}: ${MANY} / ${FEW}`, median(many[name]) / median(few[name]), 2),
      ]),
    ];
  } finally {
    await stopAll();
    await server.stop();
  }
}

/** Reads and answers the oldest tasks, which no cache holds once there are many. */
function latencies(
  caller: Caller,
  paused: string[],
): Promise<Record<'inbox' | 'GetTask' | 'reply', number[]>> {
  async function firstPage(): Promise<void> {
    const response = await fetch(
      `${caller.url}/api/tasks?state=input-required&pageSize=${INBOX_PAGE}`,
    );
    const { tasks } = (await response.json()) as { tasks?: unknown[] };
    if (tasks?.length !== INBOX_PAGE)
      throw new Error(`The inbox's first page has ${tasks?.length} tasks.`);
  }
  return inTurn(SAMPLES, {
    inbox: () => timed(firstPage),
    GetTask: () => timed(() => caller.call('GetTask', { id: paused[0] })),
    async reply() {
      const elapsed = await timed(() => caller.finish(paused.shift() as string));
      paused.push(await caller.pause());
      return elapsed;
    },
  });
}
