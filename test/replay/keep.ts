import { hostname } from 'node:os';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { expect } from 'vitest';
import manifest from '../../package.json' with { type: 'json' };
import { temporalClient } from '../support/temporal.js';
import { historyNames, isTask, readingOf, saveOnce } from './corpus.js';

export const temporal = temporalClient();

/** The name ends in the state that the history leaves its task in. */
export async function keep(
  name: string,
  { id, runId }: { id: string; runId?: string },
  closed = !/(input-required|working)$/.test(name),
) {
  const workflow = temporal.workflow.getHandle(id, runId);
  if (closed) await workflow.result().catch(() => {});
  await expect.poll(async () => (await workflow.describe()).raw.pendingWorkflowTask).toBeFalsy();
  const history = historyToJSON(await workflow.fetchHistory());
  const anonymous = JSON.stringify(JSON.parse(history), (key, value) => {
    if (key === 'stackTrace') return undefined;
    return typeof value === 'string' ? value.replaceAll(`@${hostname()}`, '@host') : value;
  });
  saveOnce('histories', `${manifest.version}/${name}`, JSON.parse(anonymous));
}

/** Keeps what this build's gateway makes of each history that it has kept. */
export async function keepReadings() {
  const own = historyNames().filter((name) => name.startsWith(`${manifest.version}/`));
  for (const name of own.filter(isTask)) saveOnce('readings', name, await readingOf(name));
}
