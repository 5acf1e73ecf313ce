/**
 * All that Holdpoint takes from the Temporal SDK beyond its public interface. The SDK is pinned, and
 * this is the file to check when it is raised.
 */

import { createRequire } from 'node:module';
import { Worker as Thread } from 'node:worker_threads';
import type { Client, WorkflowExecutionInfo } from '@temporalio/client';
import { executionInfoFromRaw } from '@temporalio/client/lib/helpers';
import type { temporal } from '@temporalio/proto';
import type { Worker } from '@temporalio/worker';

export {
  decodeFromPayloadsAtIndex,
  decodeMapFromPayloads,
  decodeOptionalFailureToOptionalError,
  encodeToPayload,
} from '@temporalio/common/internal/internal-non-workflow';
export { requiredTsToDate } from '@temporalio/common/time';

export type Converter = Client['options']['loadedDataConverter'];

/** A row of a list, as the client's own lists give it. Those cannot be paged with a token. */
export function rowFromRaw(
  raw: temporal.api.workflow.v1.IWorkflowExecutionInfo,
  { options }: Client,
): Promise<WorkflowExecutionInfo> {
  return executionInfoFromRaw(raw, options.loadedDataConverter, raw, options.namespace);
}

type SandboxSettings = Parameters<(typeof Worker)['createWorkflowCreator']>;
type Sandbox = Awaited<ReturnType<(typeof Worker)['createWorkflowCreator']>>;

/**
 * Makes workers that run their workflows in one thread. The SDK gives each worker its own, with a copy
 * of the bundle, so ten agents would take several times the memory of one. They must all have the same
 * bundle and the same names of activities.
 */
export function withOneSandbox(
  base: typeof Worker,
  { callStacks }: { callStacks: boolean },
): Pick<typeof Worker, 'create'> {
  let sandbox: Promise<Sandbox> | undefined;
  let users = 0;
  return class extends base {
    protected static override async createWorkflowCreator(
      ...settings: SandboxSettings
    ): Promise<Sandbox> {
      sandbox ??= startSandbox(settings, callStacks);
      const shared = await sandbox;
      users++;
      return {
        createWorkflow: (options) => shared.createWorkflow(options),
        async destroy() {
          if (--users === 0) await shared.destroy();
        },
      };
    }
  };
}

/** The SDK's own thread for workflows, without the two things that cost it most. */
async function startSandbox(
  [workflowBundle, { activities }, logger]: SandboxSettings,
  callStacks: boolean,
): Promise<Sandbox> {
  const { ThreadedVMWorkflowCreator, WorkerThreadClient } = await import(
    '@temporalio/worker/lib/workflow/threaded-vm'
  );
  const load = (name: string): string =>
    `require(${JSON.stringify(createRequire(import.meta.url).resolve(`@temporalio/worker/lib/workflow/${name}`))})`;
  // For the Temporal UI's call stack, the SDK takes a stack trace of every promise that is made.
  const withoutStacks = `${load('vm-shared')}.globalHandlers.setPromiseHook = () => {};`;
  const program = `${callStacks ? '' : withoutStacks} ${load('workflow-worker-thread')};`;
  const thread = new WorkerThreadClient(new Thread(program, { eval: true, execArgv: [] }), logger);
  await thread.send({
    type: 'init',
    workflowBundle,
    // With a time limit, Node starts a watching thread for each call into a workflow. And it does not
    // survive the interruption, so on a starved machine one task would end worker after worker.
    isolateExecutionTimeoutMs: undefined as never,
    reuseV8Context: true,
    registeredActivityNames: new Set(activities.keys()),
    hasPatchActivationCallback: false,
  });
  return new ThreadedVMWorkflowCreator([thread]);
}
