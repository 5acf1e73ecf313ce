import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { TUNING } from '../src/temporal/embedded/dev-server.js';
import { reservePorts } from '../src/temporal/embedded/ports.js';
import { launch, scratchFolder } from './processes.js';
import { METRICS_LINE, type Server } from './server.js';

export type Recipe = 'usual' | 'floor';

export interface Baseline extends Server {
  /** Returns the id of its workflow. */
  cycle(): Promise<string>;
  stop(): Promise<void>;
}

const pathOf = (file: string): string => fileURLToPath(new URL(file, import.meta.url));

export async function bundleBaseline(): Promise<string> {
  const workflowsPath = pathOf('baseline/workflow.js');
  const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
  const file = join(scratchFolder(), 'bundle.js');
  await writeFile(file, code);
  return file;
}

export interface BaselineOptions {
  program: string;
  bundle: string;
  /** Where its database is. */
  dir?: string;
}

/** A dev server on a file, and a bare worker. The floor's server is tuned as Holdpoint's is. */
export async function startBaseline(
  recipe: Recipe,
  { program, bundle, dir = scratchFolder() }: BaselineOptions,
): Promise<Baseline> {
  const ports = await reservePorts();
  const address = `127.0.0.1:${ports.grpc}`;
  const flags = [
    '--db-filename',
    'temporal.db',
    '--ip',
    '127.0.0.1',
    '--port',
    `${ports.grpc}`,
    '--ui-port',
    `${ports.ui}`,
  ];
  const server = await launch(
    [
      program,
      'server',
      'start-dev',
      '--log-level',
      'never',
      ...flags,
      ...(recipe === 'floor' ? TUNING : []),
    ],
    { ready: METRICS_LINE, cwd: dir },
  );
  const worker = await launch([process.execPath, pathOf('baseline/worker.mjs'), address, bundle], {
    ready: /^ready/,
  });
  const client = new Client({ connection: Connection.lazy({ address }) });

  return {
    client,
    metricsUrl: () => server.ready[1] as string,
    async cycle() {
      const handle = await client.workflow.start('cycle', {
        workflowId: randomUUID(),
        taskQueue: 'baseline',
      });
      if (recipe === 'floor') await untilTimer(client, handle.workflowId);
      else while (!(await handle.query('waiting'))) await sleep(50);
      await handle.signal('reply', 'staging');
      await handle.result();
      return handle.workflowId;
    },
    async stop() {
      await client.connection.close();
      await worker.stop();
      await server.stop();
      ports.release();
    },
  };
}

async function untilTimer({ workflowService }: Client, workflowId: string): Promise<void> {
  for (let nextPageToken: Uint8Array | undefined; ; ) {
    const page = await workflowService.getWorkflowExecutionHistory({
      namespace: 'default',
      execution: { workflowId },
      waitNewEvent: true,
      nextPageToken,
    });
    if (page.history?.events?.some((event) => event.timerStartedEventAttributes)) return;
    nextPageToken = page.nextPageToken;
  }
}
