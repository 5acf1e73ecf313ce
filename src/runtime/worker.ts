/** The worker half: one Temporal worker for each agent, on that agent's task queue. */

import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { readFileSync } from 'node:fs';
import { gunzipSync } from 'node:zlib';
import {
  type ActivityInterceptorsFactory,
  type InjectedSinks,
  type NativeConnection,
  Worker,
  type WorkerOptions,
} from '@temporalio/worker';
import { type ActivityDependencies, createActivities } from '../../activities/index.js';
import type { ToolSummary } from '../../activities/tools/index.js';
import { type Config, runsUsersCode } from '../agents/config.js';
import { UserError } from '../core/errors.js';
import { taskQueueOf } from '../core/protocol.js';
import type { WorkerSinks } from '../core/sinks.js';
import { renewWatch } from '../tasks/admission.js';
import { syncSchedules } from '../tasks/schedules.js';
import { tracingIsOn } from '../telemetry/exporter.js';
import type { Metrics } from '../telemetry/metrics.js';
import type { EncryptionCodec } from '../temporal/codec.js';
import type { TemporalTarget } from '../temporal/connection.js';
import { Heartbeats, stopFailure } from '../temporal/heartbeats.js';
import { withOneSandbox } from '../temporal/sdk-internals.js';
import { startStandIn } from '../temporal/stand-in.js';

const SHUT_DOWN = 'its worker was shut down';

/** A waiting task is cheap only while it is not in memory. The agents of a process share this many. */
const CACHED_TASKS = 200;

/** A step that finds no poll waiting costs the server a write. The agents share these too. */
const WORKFLOW_POLLS = 40;

export interface WorkerDeps
  extends Pick<
    ActivityDependencies,
    'client' | 'files' | 'keyring' | 'log' | 'localUrl' | 'runEvents'
  > {
  connection: NativeConnection;
  /** Absent if only the host's connection is known, which another thread cannot use. */
  target: TemporalTarget | undefined;
  codec: EncryptionCodec;
  metrics: Metrics;
  drainMs: number;
}

export interface RunningWorkers {
  agents: { config: Config; tools: ToolSummary[] }[];
  /** Settles when a worker has stopped, and rejects if that was not asked for. */
  stopped: Promise<unknown>;
  stop(): Promise<void>;
}

type LoadedAgent = Awaited<ReturnType<typeof createActivities>> & {
  config: Config;
  ownQueue?: string;
};

/** Loads every agent before any takes a task. Throws a `UserError` if one is unfit, leaving nothing open. */
export async function startWorkers(configs: Config[], deps: WorkerDeps): Promise<RunningWorkers> {
  const { client, target, log, drainMs } = deps;
  const stopping = new AbortController();
  setMaxListeners(0, stopping.signal);
  const standIn = target && configs.some(runsUsersCode) ? startStandIn(target, log) : undefined;
  if (!target)
    log.warn(
      "With no temporal.address, a tool that blocks its thread can cut off other tasks' calls",
    );
  const heartbeats = new Heartbeats(client, standIn);
  const agents: LoadedAgent[] = [];
  const workers: Worker[] = [];
  const running: Promise<void>[] = [];

  async function stop(): Promise<void> {
    stopping.abort(stopFailure(SHUT_DOWN));
    const cutOff = setTimeout(() => heartbeats.stop(SHUT_DOWN), drainMs);
    for (const worker of workers) if (worker.getState() === 'RUNNING') worker.shutdown();
    await Promise.allSettled(running);
    clearTimeout(cutOff);
    await Promise.all([standIn?.close(), ...agents.map((agent) => agent.close())]);
  }

  try {
    for (const config of configs) {
      agents.push(
        await loadAgent(config, { ...deps, stopping: stopping.signal }, configs.length > 1),
      );
    }
    await syncSchedules(client, configs, log);
    const SharingWorker = withOneSandbox(Worker, {
      callStacks: ['debug', 'trace'].includes(log.level),
    });
    const shared = await sharedOptions(deps, heartbeats);
    const sharing = { ...deps, heartbeats, code: readBundle(deps.codec), among: agents.length };
    for (const agent of agents) {
      const { config, activities, ownQueue } = agent;
      const forWorkflows = workflowOptions(agent, sharing);
      for (const options of [forWorkflows, ...(ownQueue ? [{ taskQueue: ownQueue }] : [])]) {
        const worker = await SharingWorker.create({ ...shared, activities, ...options });
        workers.push(worker);
        const run = worker.run();
        running.push(run);
        run.catch((err) => log.error({ err, agent: config.name }, 'A worker has stopped'));
      }
      await renewWatch(client, config.name);
    }
  } catch (error) {
    await stop();
    throw error;
  }
  const stopped = Promise.race(running);
  stopped.catch(() => {});
  return { agents, stopped, stop };
}

async function loadAgent(
  config: Config,
  deps: WorkerDeps & { stopping: AbortSignal },
  oneOfSeveral: boolean,
): Promise<LoadedAgent> {
  const { name, tools } = config;
  // Only an MCP server can hold a call open, which must then go on in the same process.
  const holdsCalls = tools.some(({ type }) => type === 'mcp');
  const ownQueue = holdsCalls ? `${taskQueueOf(name)}/${randomUUID()}` : undefined;
  const log = oneOfSeveral ? deps.log.child({ agent: name }) : deps.log;
  try {
    const metrics = deps.metrics.of(name);
    return {
      config,
      ownQueue,
      ...(await createActivities({ ...deps, config, ownQueue, log, metrics })),
    };
  } catch (error) {
    if (!oneOfSeveral || !(error instanceof UserError)) throw error;
    throw new UserError(`The agent ${name} cannot start. ${error.message}`);
  }
}

async function sharedOptions(
  { connection, client, codec, drainMs }: WorkerDeps,
  heartbeats: Heartbeats,
): Promise<Omit<WorkerOptions, 'taskQueue'>> {
  const keepAlive: ActivityInterceptorsFactory = (context) => ({
    inbound: { execute: (input, next) => heartbeats.keepAlive(context, () => next(input)) },
  });
  const tracing = tracingIsOn() ? [(await import('../telemetry/spans.js')).traceActivities] : [];
  return {
    connection,
    namespace: client.options.namespace,
    dataConverter: codec.dataConverter,
    interceptors: { activity: [keepAlive, ...tracing] },
    // Activities mostly wait on a model or a tool.
    maxConcurrentActivityTaskExecutions: 1000,
    shutdownGraceTime: drainMs,
  };
}

function readBundle({ encrypts }: EncryptionCodec): string {
  const file = `../../workflow-bundle${encrypts ? '-encrypted' : ''}.js.gz`;
  return gunzipSync(readFileSync(new URL(file, import.meta.url))).toString();
}

function workflowOptions(
  { config: { name } }: LoadedAgent,
  {
    code,
    metrics,
    log,
    heartbeats,
    among,
  }: WorkerDeps & { heartbeats: Heartbeats; code: string; among: number },
): WorkerOptions {
  const sinks: InjectedSinks<WorkerSinks> = {
    activities: { stop: { fn: ({ runId }) => heartbeats.stop('the task was canceled', runId) } },
    meter: {
      requestClosed: {
        fn({ workflowId }, closure) {
          metrics.of(name).requestClosed(closure);
          log.info({ taskId: workflowId, ...closure }, 'A request was answered or expired');
        },
      },
    },
  };
  return {
    taskQueue: taskQueueOf(name),
    workflowBundle: { code },
    sinks,
    // The SDK runs up to 40 steps at once, each of a task that is in its cache.
    maxCachedWorkflows: Math.max(Math.ceil(CACHED_TASKS / among), 40),
    maxConcurrentWorkflowTaskPolls: Math.max(Math.ceil(WORKFLOW_POLLS / among), 8),
    // How long the tasks of a killed worker wait before another takes them.
    stickyQueueScheduleToStartTimeout: '1s',
  };
}
