import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ModelRequest, startProvider } from '../test/support/provider/index.js';
import { startSlack } from '../test/support/slack/index.js';
import type { Evidence } from './checks.js';
import { apiOf, clientOf, exportOf, mcpOf } from './client.js';
import { type Cluster, startCluster } from './cluster.js';
import { type Effect, readEffects, untilMidCall } from './effects.js';
import { Killer } from './killer.js';
import { scriptModel } from './model.js';
import { type Diary, type People, playTask } from './people.js';
import { planTask } from './plan.js';
import { randomFor } from './random.js';
import { append, type Receiver, startReceiver } from './receiver.js';
import { readRecord } from './record.js';

/** With no news from any task for this long, those that are left are stuck. */
const STALL_MS = 180_000;
const PROGRESS_MS = 15_000;

/** So few that most tasks continue as new. */
const RUN_EVENTS = 60;

/** The share of the tasks that begin on the release. */
const BEFORE_UPGRADE = 0.2;

export interface Settings {
  tasks: number;
  kills: number;
  seed: number;
  concurrency: number;
  minutes: number;
  midCall?: boolean;
  /** A built checkout of release 0.1.0. */
  release?: string;
}

export interface Outcome {
  evidence: Evidence[];
  kills: Partial<Killer['kills']>;
  /** What went wrong that is no one task's. */
  mishaps: string[];
  /** What `holdpoint verify` said, if it failed. */
  flaw?: string;
  newRuns: number;
  /** The tasks that had begun on the release, and had not ended when the upgrade began. */
  upgraded: number;
}

type Entry = Diary & { modelRequests: ModelRequest[] };

/** Plays the tasks among the kills, until all has ended and been delivered, or time is up. */
export async function soak(settings: Settings, dir: string): Promise<Outcome> {
  const { tasks, kills, seed, concurrency, release } = settings;
  const onRelease = release ? Math.ceil(tasks * BEFORE_UPGRADE) : 0;
  const provider = await startProvider();
  const receiver = await startReceiver(randomFor(seed, 'receiver'));
  const slack = await startSlack();
  const tokens = [randomUUID(), randomUUID(), randomUUID(), randomUUID()] as const;
  const entries: Entry[] = [];
  let [newRuns, upgraded] = [0, 0];
  let cluster: Cluster | undefined;
  let killer: Killer | undefined;

  async function play(): Promise<void> {
    const variables = {
      CALLER_TOKEN: tokens[0],
      APPROVER_A_TOKEN: tokens[1],
      APPROVER_B_TOKEN: tokens[2],
      OUTSIDER_TOKEN: tokens[3],
      MODEL_URL: provider.url,
      MODEL_KEY: provider.apiKey,
      WEBHOOK_URL: `${receiver.url}/webhook`,
      WEBHOOK_SECRET: receiver.secret,
      JOB_URL: `${receiver.url}/job`,
      SLACK_URL: slack.apiUrl,
      SLACK_BOT_TOKEN: slack.botToken,
      SLACK_SIGNING_SECRET: slack.signingSecret,
      HOLDPOINT_ENCRYPTION_KEY: randomUUID(),
      HOLDPOINT_RUN_EVENTS: String(RUN_EVENTS),
    };
    cluster = await startCluster(dir, variables, { release });
    const { gatewayUrls, members } = cluster;
    slack.requestUrl = `${gatewayUrls.at(-1)}/slack/events`;
    const aim = settings.midCall ? (pid: number) => untilMidCall(dir, pid) : undefined;
    killer = new Killer(members, randomFor(seed, 'killer'), aim);
    const people: People = {
      requester: clientOf(gatewayUrls, tokens[0]),
      approvers: [clientOf(gatewayUrls, tokens[1]), clientOf(gatewayUrls, tokens[2])],
      api: apiOf(gatewayUrls, tokens[0]),
      outsider: apiOf(gatewayUrls, tokens[3]),
      mcp: mcpOf(gatewayUrls, tokens[0]),
      slack,
      pushUrl: `${receiver.url}/push`,
    };

    const underWay = new Set<Promise<unknown>>();
    for (let index = 0; index < tasks; index++) {
      if (release && index === onRelease) {
        await killer.allBack();
        upgraded = underWay.size;
        await cluster.upgrade();
      }
      const plan = planTask(seed, index, index < onRelease);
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
    await killer.allBack();
    newRuns = await cluster.countRuns(
      `WorkflowType = 'task' AND ExecutionStatus = 'ContinuedAsNew'`,
    );
  }

  const progress = (): string => {
    const ended = entries.filter(({ done }) => done).length;
    const replies = entries.flatMap((entry) => entry.replies).length;
    const delivered = entries.filter((entry) => isDelivered(entry, receiver)).length;
    return `${ended}/${tasks} tasks ended, ${delivered} fully notified, ${replies} replies, ${killer?.total ?? 0}/${kills} kills`;
  };
  await Promise.race([play(), watchOver(progress, settings)]);
  const urls = cluster?.gatewayUrls ?? [];
  const taskIds = entries.flatMap(({ callingTaskId }) => callingTaskId ?? []);
  const record = await readRecord(() => exportOf(urls, tokens[1]), { dir, taskIds });

  const effects = new Map<string, Effect[]>();
  for (const effect of readEffects(dir)) append(effects, effect.ref, effect);
  return {
    evidence: entries.map((entry) => ({
      ...entry,
      effects,
      webhooks: receiver.webhooks.get(entry.callingTaskId ?? '') ?? [],
      trail: record.trails.get(entry.callingTaskId ?? '') ?? [],
      pushes: receiver.pushes.get(entry.taskId ?? '') ?? [],
    })),
    kills: killer?.kills ?? {},
    mishaps: [...(cluster?.deaths ?? []), ...slack.violations],
    flaw: record.flaw,
    newRuns,
    upgraded,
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

function isDelivered(diary: Diary, receiver: Receiver): boolean {
  const { plan, taskId = '', callingTaskId = '', task, complaint } = diary;
  if (complaint) return true;
  const told = [taskId, callingTaskId].every((id) =>
    receiver.webhooks.get(id)?.some(({ event }) => event === 'task.ended'),
  );
  return Boolean(told && (!plan.push || receiver.pushes.get(taskId)?.includes(task.status.state)));
}
