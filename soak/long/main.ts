/** `npx jiti soak/long/main.ts`: one task of many turns with large results, among approvals and `kill -9`s. */

import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { Command } from 'commander';
import type { TaskDetail, TranscriptPage } from '../../src/core/api.js';
import type { AuditEntry } from '../../src/core/audit.js';
import { hasEnded, type Task } from '../../src/core/task.js';
import { startProvider } from '../../test/support/provider/index.js';
import { apiOf } from '../client.js';
import { startCluster } from '../cluster.js';
import { readEffects, untilMidCall } from '../effects.js';
import { Killer } from '../killer.js';
import { atLeast, inScratchFolder } from '../program.js';
import { randomFor } from '../random.js';
import { startReceiver } from '../receiver.js';
import { scriptLongTask } from './model.js';

const APPROVAL_EVERY = 10;
const STALL_MS = 180_000;

const { turns, kills, seed, replicas, runEvents } = new Command('npx jiti soak/long/main.ts')
  .description('Runs one long task while its gateways, workers and Temporal are killed.')
  .option('--turns <count>', 'how many model turns the task takes', atLeast(2), 1000)
  .option('--kills <count>', 'how many processes to kill', atLeast(0), 20)
  .option('--seed <number>', 'fixes the order of the kills', atLeast(0), 1)
  .option('--replicas <count>', 'how many gateways, and how many workers', atLeast(1), 2)
  .option('--run-events <count>', 'sets HOLDPOINT_RUN_EVENTS', atLeast(30))
  .parse()
  .opts<Record<'turns' | 'kills' | 'seed' | 'replicas', number> & { runEvents?: number }>();

await inScratchFolder(`${turns} turns and ${kills} kills, seed ${seed}`, async (dir) => {
  const provider = await startProvider();
  const receiver = await startReceiver(randomFor(seed, 'receiver'));
  const token = randomUUID();
  const variables = {
    APPROVER_TOKEN: token,
    MODEL_URL: provider.url,
    MODEL_KEY: provider.apiKey,
    WEBHOOK_URL: `${receiver.url}/webhook`,
    WEBHOOK_SECRET: receiver.secret,
    HOLDPOINT_DATABASE_URL: `file:${dir}/record.db`,
    HOLDPOINT_RUN_EVENTS: runEvents?.toString(),
  };
  const cluster = await startCluster(dir, variables, {
    agent: new URL('.', import.meta.url),
    replicas,
  });
  const api = apiOf(cluster.gatewayUrls, token);
  const killer = new Killer(cluster.members, randomFor(seed, 'killer'), (pid) =>
    untilMidCall(dir, pid),
  );

  let [reached, reachedAt] = [0, Date.now()];
  const text = scriptLongTask(provider, {
    turns,
    needsApproval: (step) => step % APPROVAL_EVERY === 0,
    // Some calls last long enough for a kill to land in them.
    ms: (step) => (step % 5 === 0 ? 400 : 0),
    onTurn(step) {
      if (step <= reached) return;
      [reached, reachedAt] = [step, Date.now()];
      if (step % 100 === 0)
        console.log(`${Math.round(process.uptime())} s: turn ${step}, ${killer.total} kills`);
    },
  });
  const stalls = (): boolean => Date.now() - reachedAt > STALL_MS;
  const { task } = await api<{ task: Task }>('/tasks', { text, idempotencyKey: 'long' });
  const path = `/tasks/${task.taskId}`;

  async function kill(): Promise<void> {
    while (killer.total < kills && !stalls()) {
      if (reached >= ((killer.total + 1) * turns) / (kills + 1)) await killer.strike();
      else await sleep(50);
    }
  }

  /** Approves each payment, and never has a call that was cut off run again. */
  async function answer(): Promise<void> {
    while (!stalls()) {
      const { tasks } = await api<{ tasks: Task[] }>('/tasks');
      const status = tasks[0]?.status;
      if (status && hasEnded(status)) return;
      if (status?.state === 'input-required') {
        const { roundId, requests } = status.round;
        const responses = Object.fromEntries(
          requests.map((request) => [
            request.key,
            { action: 'reason' in request ? 'reject' : 'approve' },
          ]),
        );
        await api(`${path}/replies`, { roundId, responses, idempotencyKey: roundId });
      }
      await sleep(250);
    }
  }
  await Promise.all([kill(), answer()]);

  const told = (): string[] => {
    const deliveries = receiver.webhooks.get(task.taskId) ?? [];
    return [
      ...new Map(deliveries.map(({ id, event }) => [id, event.split(' ')[0] as string])).values(),
    ];
  };
  while (!told().includes('task.ended') && !stalls()) await sleep(250);
  const detail = await api<TaskDetail>(path);
  let transcribed = 0;
  for (let from = 0, length = 1; from < length; ) {
    const page = await api<TranscriptPage>(`${path}/transcript?from=${from}`);
    transcribed += page.entries.filter(({ role }) => role === 'tool').length;
    ({ next: from, length } = page);
  }

  const { trail, status } = detail;
  const effects = readEffects<{ step: number; tool: string; idempotencyKey: string }>(dir);
  const calls = callsIn(trail);
  const ran = new Set(effects.map(({ step }) => step));
  const approved = trail.flatMap((entry) =>
    entry.type === 'input.answered' && entry.response.action === 'approve'
      ? stepOf(entry.request)
      : [],
  );
  const notified = trail
    .map(({ type }) => type)
    .filter((type) => /^(task|input)\.(?!refused)/.test(type));
  const count = (type: string): number => trail.filter((entry) => entry.type === type).length;
  const checks = {
    'The task completed': status.state === 'completed',
    'No call ran twice': ran.size === effects.length,
    'No idempotency key was used twice':
      new Set(effects.map((each) => each.idempotencyKey)).size === effects.length,
    'Each payment was approved': effects.every(
      ({ tool, step }) => tool !== 'pay' || approved.includes(step),
    ),
    'The trail has each call once, in order':
      calls.length === turns - 1 && calls.every(({ step }, at) => step === at + 1),
    'The trail is true to what ran': calls.every(
      ({ step, outcome }) => outcome === 'unknown' || ran.has(step) === (outcome === 'succeeded'),
    ),
    'The transcript has each result': transcribed === turns - 1,
    'The receiver heard all, in order': told().join() === notified.join(),
    'The provider refused no request': provider.violations.length === 0,
    'No process ended by itself': cluster.deaths.length === 0,
  };
  const figures = {
    Turns: reached,
    'Calls that ran': effects.length,
    'Cut-off calls put to a person': calls.filter(({ outcome }) => outcome === 'unknown').length,
    Approvals: approved.length,
    Compactions: count('context.compacted'),
    Runs: await cluster.countRuns(`WorkflowId = '${task.taskId}'`),
    'Kills of a gateway': killer.kills.gateway,
    'Kills of a worker': killer.kills.worker,
    'Kills of Temporal': killer.kills.temporal,
    Seconds: Math.round(process.uptime()),
  };
  console.log();
  for (const [what, value] of [...Object.entries(figures), ...Object.entries(checks)]) {
    const shown = typeof value === 'number' ? String(value) : value ? 'yes' : 'NO';
    console.log(what.padEnd(42) + shown.padStart(6));
  }
  return Object.values(checks).every(Boolean);
});

function stepOf(about: object): number {
  return (about as { args: { step: number } }).args.step;
}

/** An approved call's entry has no arguments, and follows the request that showed them. */
function callsIn(trail: AuditEntry[]): { step: number; outcome: string }[] {
  let asked = 0;
  return trail.flatMap((entry) => {
    if (entry.type === 'input.requested') asked = stepOf(entry.request);
    if (entry.type === 'call.ran') return { step: stepOf(entry), outcome: entry.outcome };
    return entry.type === 'call.finished' ? { step: asked, outcome: entry.outcome } : [];
  });
}
