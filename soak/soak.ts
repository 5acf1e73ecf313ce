import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ModelRequest, startProvider } from '../test/support/provider/index.js';
import type { Evidence } from './checks.js';
import { clientOf } from './client.js';
import { type Cluster, startCluster } from './cluster.js';
import { type Effect, readEffects, untilMidCall } from './effects.js';
import { Killer } from './killer.js';
import { scriptModel } from './model.js';
import { type Diary, type People, playTask } from './people.js';
import { planTask } from './plan.js';
import { randomFor } from './random.js';
import { append, type Receiver, startReceiver } from './receiver.js';

/** With no news from any task for this long, those that are left are stuck. */
const STALL_MS = 180_000;
const PROGRESS_MS = 15_000;

export interface Settings {
  tasks: number;
  kills: number;
  seed: number;
  concurrency: number;
  minutes: number;
  midCall?: boolean;
}

export interface Outcome {
  evidence: Evidence[];
  kills: Killer['kills'];
  deaths: string[];
}

type Entry = Diary & { modelRequests: ModelRequest[] };

/** Plays the tasks among the kills, until all has ended and been delivered, or time is up. */
export async function soak(settings: Settings, dir: string): Promise<Outcome> {
  const { tasks, kills, seed, concurrency } = settings;
  const provider = await startProvider();
  const receiver = await startReceiver(randomFor(seed, 'receiver'));
  const entries: Entry[] = [];
  let cluster: Cluster | undefined;
  let killer: Killer | undefined;

  async function play(): Promise<void> {
    const tokens = [randomUUID(), randomUUID(), randomUUID()] as const;
    cluster = await startCluster(dir, {
      CALLER_TOKEN: tokens[0],
      APPROVER_A_TOKEN: tokens[1],
      APPROVER_B_TOKEN: tokens[2],
      MODEL_URL: provider.url,
      MODEL_KEY: provider.apiKey,
      WEBHOOK_URL: `${receiver.url}/webhook`,
      WEBHOOK_SECRET: receiver.secret,
      HOLDPOINT_ENCRYPTION_KEY: randomUUID(),
    });
    const { gatewayUrls, members } = cluster;
    const aim = settings.midCall ? (pid: number) => untilMidCall(dir, pid) : undefined;
    killer = new Killer(members, randomFor(seed, 'killer'), aim);
    const people: People = {
      requester: clientOf(gatewayUrls, tokens[0]),
      approvers: [clientOf(gatewayUrls, tokens[1]), clientOf(gatewayUrls, tokens[2])],
      pushUrl: `${receiver.url}/push`,
    };

    const underWay = new Set<Promise<unknown>>();
    for (let index = 0; index < tasks; index++) {
      const plan = planTask(seed, index);
      const modelRequests = scriptModel(provider, plan, randomFor(seed, `model ${index}`));
      const entry = { plan, modelRequests, replies: [], done: false };
      entries.push(entry);
      const playing = playTask(entry, people, randomFor(seed, `people ${index}`));
      underWay.add(playing);
      void playing.then(() => underWay.delete(playing));
      if (underWay.size >= concurrency) await Promise.race(underWay);
      // Kills keep step with the work, so a slow machine gets the same soak as a fast one.
      while (killer.total < Math.floor(((index + 1) * kills) / tasks)) await killer.strike();
    }
    await Promise.all(underWay);
    while (!entries.every((entry) => isDelivered(entry, receiver))) await sleep(250);
  }

  const progress = (): string => {
    const ended = entries.filter(({ done }) => done).length;
    const replies = entries.flatMap((entry) => entry.replies).length;
    const delivered = entries.filter((entry) => isDelivered(entry, receiver)).length;
    return `${ended}/${tasks} tasks ended, ${delivered} fully notified, ${replies} replies, ${killer?.total ?? 0}/${kills} kills`;
  };
  await Promise.race([play(), watchOver(progress, settings)]);

  const effects = new Map<string, Effect[]>();
  for (const effect of readEffects(dir)) append(effects, effect.ref, effect);
  return {
    evidence: entries.map((entry) => ({
      ...entry,
      effects,
      webhooks: receiver.webhooks.get(entry.taskId ?? '') ?? [],
      pushes: receiver.pushes.get(entry.taskId ?? '') ?? [],
    })),
    kills: killer?.kills ?? { gateway: 0, worker: 0, temporal: 0 },
    deaths: cluster?.deaths ?? [],
  };
}

/** Prints progress, and returns when there is no more of it or no more time. */
async function watchOver(progress: () => string, { minutes }: Settings): Promise<void> {
  const start = Date.now();
  let latest = { text: '', at: start };
  while (Date.now() - latest.at < STALL_MS && Date.now() - start < minutes * 60_000) {
    await sleep(PROGRESS_MS);
    const text = progress();
    if (text !== latest.text) latest = { text, at: Date.now() };
    console.log(`${String(Math.round((Date.now() - start) / 1000)).padStart(5)} s  ${text}`);
  }
}

function isDelivered({ plan, taskId = '', task, complaint }: Diary, receiver: Receiver): boolean {
  if (complaint) return true;
  const told = receiver.webhooks.get(taskId)?.some(({ event }) => event === 'task.ended');
  return Boolean(told && (!plan.push || receiver.pushes.get(taskId)?.includes(task.status.state)));
}
