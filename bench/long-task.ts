import { copyFileSync } from 'node:fs';
import { join } from 'node:path';
import { CONTEXT_TOKENS, scriptLongTask } from '../soak/long/model.js';
import type { Round } from '../src/core/round.js';
import { createLogger } from '../src/lib/log.js';
import { startEmbedded } from '../src/temporal/embedded/server.js';
import type { Wire } from '../test/support/provider/types.js';
import { call, type Setting, startCommand, urlOf, writeAgent } from './holdpoint.js';
import { atMost, median, type Row, timed } from './measure.js';
import { type Running, residentMegabytes, scratchFolder, stopAll } from './processes.js';

const [EARLY, LATE, WINDOW] = [50, 1000, 50];
const APPROVAL_EVERY = 10;

/** Each is ten turns after the last, so that they fall at all ages of a run. */
const COLD_REPLIES = 7;

/** What a turn and a reply cost late in a task with 60 KB results, against early in it. */
export async function longTask(setting: Setting): Promise<Row[]> {
  const stateDir = scratchFolder();
  const server = await startEmbedded({ stateDir, log: createLogger(), progress: console.error });
  try {
    const dir = writeAgent(setting, {
      tools: [{ name: 'long/tools', runtime: 'tool', source: './tools.mjs' }],
      inference: { max_turns: 2 * LATE },
      context: { max_tokens: CONTEXT_TOKENS },
    });
    copyFileSync(new URL('../soak/long/tools.mjs', import.meta.url), join(dir, 'tools.mjs'));
    const { address } = server.target.connectionOptions;
    const env = { HOLDPOINT_DATABASE_URL: `file:${join(stateDir, 'record.db')}` };
    const place = { ...setting, dir, address, env };
    const start = () =>
      Promise.all([startCommand('worker', place), startCommand('gateway', place)]);
    let [worker, gateway] = await start();

    const times: number[] = [];
    const memory: number[] = [];
    const long = scriptLongTask(setting.provider, {
      turns: 2 * LATE,
      needsApproval: (step) => step % APPROVAL_EVERY === 0,
      onTurn(step) {
        times[step] ??= performance.now();
        if (step % 5 === 0 && step <= LATE + WINDOW) memory[step] = residentMegabytes(worker.pid);
        if (step % 100 === 0)
          console.error(`Turn ${step}, worker at ${memory[step]?.toFixed(0)} MB`);
      },
    });
    let task = await send(gateway, { parts: [{ text: long }] });
    while (times.length <= LATE + WINDOW / 2) task = await send(gateway, approvalOf(task));

    const cold = { long: [] as number[], fresh: [] as number[] };
    async function coldReply(paused: Wire): Promise<number> {
      await Promise.all([worker.stop(), gateway.stop()]);
      [worker, gateway] = await start();
      return timed(() => approve(gateway, paused));
    }
    const short = scriptLongTask(setting.provider, {
      turns: 2,
      needsApproval: () => true,
      onTurn() {},
    });
    for (let n = 0; n < COLD_REPLIES; n++) {
      cold.long.push(await coldReply(task));
      // The same reply again changes nothing, and is held until the next pause.
      task = await send(gateway, approvalOf(task));
      const fresh = await send(gateway, { parts: [{ text: `${short} ${n}` }] });
      cold.fresh.push(await coldReply(fresh));
    }

    const [from, to] = [-WINDOW / 2, WINDOW / 2];
    const turnMs = (near: number): number =>
      ((times[near + to] ?? 0) - (times[near + from] ?? 0)) / WINDOW;
    const megabytes = (near: number): number =>
      median(memory.slice(near + from, near + to).filter(Boolean));
    const range = (samples: number[]): string =>
      `${median(samples).toFixed(0)} ms, worst ${Math.max(...samples).toFixed(0)}`;
    return [
      ...[EARLY, LATE].flatMap((near) => [
        { what: `A turn near turn ${near}`, measured: `${turnMs(near).toFixed(0)} ms` },
        { what: `Worker's MB near turn ${near}`, measured: megabytes(near).toFixed(0) },
      ]),
      atMost(`A turn's time: ${LATE} / ${EARLY}`, turnMs(LATE) / turnMs(EARLY), 1.5),
      atMost(`Worker's MB: ${LATE} / ${EARLY}`, megabytes(LATE) / megabytes(EARLY), 1.5),
      { what: 'A cold reply to a new task', measured: range(cold.fresh) },
      { what: `A cold reply after turn ${LATE}`, measured: range(cold.long) },
      atMost('A cold reply: long / new', median(cold.long) / median(cold.fresh), 3),
    ];
  } finally {
    await stopAll();
    await server.stop();
  }
}

function approvalOf(task: Wire): object {
  const { roundId } = task.status.message.parts[1].data as Round;
  const data = { roundId, responses: { pay: { action: 'approve' } } };
  return { messageId: roundId, taskId: task.id, parts: [{ data }] };
}

/** It is held until the task next waits. */
async function send(gateway: Running, fields: object): Promise<Wire> {
  const message = { messageId: 'first', role: 'ROLE_USER', ...fields };
  const { task } = await call<{ task: Wire }>(urlOf(gateway), 'SendMessage', { message });
  if (task.status.state === 'TASK_STATE_INPUT_REQUIRED') return task;
  throw new Error(`The task does not wait: ${JSON.stringify(task.status)}`);
}

/** It returns with the worker's verdict. */
async function approve(gateway: Running, paused: Wire): Promise<void> {
  const message = { role: 'ROLE_USER', ...approvalOf(paused) };
  const params = { message, configuration: { returnImmediately: true } };
  for (let isQueued = true; isQueued; ) {
    const { task } = await call<{ task: Wire }>(urlOf(gateway), 'SendMessage', params);
    isQueued = task.metadata?.reply === 'queued';
  }
}
