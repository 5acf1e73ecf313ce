/** One run of `temporal server start-dev`, from its launch until it serves. */

import { closeSync, existsSync, openSync, renameSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Connection } from '@temporalio/client';
import { msToTs } from '@temporalio/common';
import { UserError } from '../../core/errors.js';
import { STATE_FILES } from '../../lib/state-folder.js';
import { WANTED_ATTRIBUTES } from '../attributes.js';
import { openProbe, reasonOf, type TemporalTarget } from '../connection.js';
import {
  type Child,
  lastWords,
  minimalEnvironment,
  startChild,
  tieToThisProcess,
} from './child.js';
import { markDatabaseInUse, prepareDatabase } from './database.js';
import { LOOPBACK, type Ports } from './ports.js';

const LOG = 'temporal.log';

const START_MS = 60_000;
const NAMESPACE_CACHE_MS = 250;
const DAY_SECS = 24 * 60 * 60;

/** These shorten a question and its answer, and give up no durability. */
export const TUNING = [
  ...['--sqlite-pragma', 'journal_mode=WAL'],
  // The text of an erased task would stay in the file's free pages.
  ...['--sqlite-pragma', 'secure_delete=on'],
  ...dynamicConfig('history.transferProcessorMaxPollRPS', 1000),
  ...dynamicConfig('system.enableActivityEagerExecution', true),
  // A workflow is deleted only once its close is acknowledged, so an erase would take half a minute.
  ...dynamicConfig('history.transferProcessorUpdateAckInterval', '2s'),
  // A task's memo holds its open round, which often passes the 2 KiB at which Temporal would warn.
  ...dynamicConfig('limit.memoSize.warn', 1024 * 1024),
  // One worker serves the queue, so further partitions only pass tasks on.
  ...dynamicConfig('matching.numTaskqueueReadPartitions', 1),
  ...dynamicConfig('matching.numTaskqueueWritePartitions', 1),
  // The dev server would read the attributes' definitions from its database 55 times a task.
  ...dynamicConfig('system.forceSearchAttributesCacheRefreshOnRead', false),
];

export interface Launch {
  program: string;
  stateDir: string;
  ports: Ports;
  target: TemporalTarget;
  retentionDays: number;
  hosted?: boolean;
  signal: AbortSignal;
  /** Called before anything else can happen, so that no server goes unrecorded. */
  onSpawn(pid: number): void;
}

/** Resolves once the server takes requests. On failure no process is left. */
export async function launchDevServer(launch: Launch): Promise<Child> {
  const { program, stateDir, signal } = launch;
  signal.throwIfAborted();
  prepareDatabase(stateDir);
  const logFile = join(stateDir, LOG);
  if (existsSync(logFile)) renameSync(logFile, join(stateDir, 'temporal.previous.log'));
  const output = openSync(logFile, 'w');
  // The database is named from the working folder: the server would read a "?" in its path as a query.
  const child = startChild(program, argumentsFor(launch.ports), {
    cwd: stateDir,
    env: minimalEnvironment(),
    output,
  });
  closeSync(output);
  if (launch.hosted) tieToThisProcess(child);
  try {
    if (child.pid) launch.onSpawn(child.pid);
    const failure = await untilServing(child, launch);
    if (failure) {
      const said = await lastWords(logFile);
      throw new UserError(
        `The embedded Temporal server did not start: ${failure}.${said ? ` It said: ${said}` : ''}\nSee ${logFile}, and check that ${program} is a recent Temporal CLI; TEMPORAL_CLI names another.`,
      );
    }
    markDatabaseInUse(stateDir);
    return child;
  } catch (error) {
    await child.kill();
    throw error;
  }
}

function argumentsFor({ grpc, ui }: Ports): string[] {
  return [
    ...['server', 'start-dev', '--db-filename', STATE_FILES.database, ...TUNING],
    ...['--ip', LOOPBACK, '--port', String(grpc), '--ui-port', String(ui)],
    ...dynamicConfig('system.namespaceCacheRefreshInterval', `${NAMESPACE_CACHE_MS}ms`),
    ...WANTED_ATTRIBUTES.flatMap(({ name, word }) => ['--search-attribute', `${name}=${word}`]),
  ];
}

function dynamicConfig(key: string, value: unknown): string[] {
  return ['--dynamic-config-value', `${key}=${JSON.stringify(value)}`];
}

/** Says why not, if the server ends or stalls first. */
async function untilServing(child: Child, launch: Launch): Promise<string | undefined> {
  let ending: string | undefined;
  void child.ended.then(({ how }) => {
    ending = `it ended (${how})`;
  });
  const deadline = Date.now() + START_MS;
  const probe = openProbe(launch.target);
  try {
    while (!ending) {
      launch.signal.throwIfAborted();
      try {
        await probe.withDeadline(Date.now() + 5000, () => applyRetention(probe, launch));
        return undefined;
      } catch (error) {
        if (Date.now() > deadline) return `after ${START_MS / 1000} s, ${reasonOf(error)}`;
        await sleep(20);
      }
    }
    return ending;
  } finally {
    await probe.close();
  }
}

async function applyRetention(
  { workflowService }: Connection,
  { target, retentionDays }: Launch,
): Promise<void> {
  const { namespace } = target;
  const seconds = retentionDays * DAY_SECS;
  const { config } = await workflowService.describeNamespace({ namespace });
  if (config?.workflowExecutionRetentionTtl?.seconds?.toNumber() === seconds) return;
  await workflowService.updateNamespace({
    namespace,
    config: { workflowExecutionRetentionTtl: msToTs(seconds * 1000) },
  });
  // A task's deletion is scheduled when it ends, by the retention that the server has cached then.
  await sleep(NAMESPACE_CACHE_MS);
}
