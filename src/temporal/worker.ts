import { fileURLToPath } from 'node:url';
import { NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { type ActivityDependencies, createActivities } from '../../activities/index.js';
import { taskQueueOf } from '../core/protocol.js';
import type { Logger } from '../lib/log.js';
import type { TemporalTarget } from './connect.js';

const WORKFLOW_BUNDLE = fileURLToPath(new URL('../../workflow-bundle.js', import.meta.url));

/** How long calls in flight get to finish when the worker stops. */
const DRAIN_MS = 10_000;

export interface RunningWorker {
  /** Settles when the worker has stopped, and rejects if that was not asked for. */
  stopped: Promise<void>;
  stop(): Promise<void>;
}

export async function startWorker(
  target: TemporalTarget,
  dependencies: Omit<ActivityDependencies, 'stopping'>,
): Promise<RunningWorker> {
  const { config, client, log } = dependencies;
  const stopping = new AbortController();
  const { activities, close } = await createActivities({
    ...dependencies,
    stopping: stopping.signal,
  });
  try {
    installRuntime(log);
    const connection = await NativeConnection.connect(target.connectionOptions);
    const worker = await Worker.create({
      connection,
      namespace: target.namespace,
      dataConverter: client.options.dataConverter,
      taskQueue: taskQueueOf(config.name),
      workflowBundle: { codePath: WORKFLOW_BUNDLE },
      activities,
      // A waiting task is cheap only while it is not in memory.
      maxCachedWorkflows: 200,
      // How long the tasks of a killed worker wait before another takes them.
      stickyQueueScheduleToStartTimeout: '1s',
      // The model's text and cancels both travel with heartbeats.
      maxHeartbeatThrottleInterval: 100,
      // Activities mostly wait on a model or a tool.
      maxConcurrentActivityTaskExecutions: 1000,
      shutdownGraceTime: DRAIN_MS,
      shutdownForceTime: DRAIN_MS + 3000,
    });
    const stopped = worker.run().finally(close);
    return {
      stopped,
      async stop() {
        stopping.abort();
        if (worker.getState() === 'RUNNING') worker.shutdown();
        await stopped;
      },
    };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Sends the SDK's logs, its native core's too, through ours, and leaves signals to the command. */
function installRuntime(log: Logger): void {
  const at =
    (level: 'trace' | 'debug' | 'info' | 'warn' | 'error') =>
    (message: string, { error, ...meta }: Record<string, unknown> = {}): void =>
      log[level]({ ...meta, err: error }, message);
  const levels = {
    trace: at('trace'),
    debug: at('debug'),
    info: at('info'),
    warn: at('warn'),
    error: at('error'),
  };
  Runtime.install({
    logger: {
      ...levels,
      log: (level, message, meta) =>
        levels[level.toLowerCase() as Lowercase<typeof level>](message, meta),
    },
    telemetryOptions: { logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } },
    shutdownSignals: [],
  });
}
