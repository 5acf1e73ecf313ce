import type { Client } from '@temporalio/client';
import type { Config } from '../src/agents/config.js';
import type { Keyring } from '../src/lib/keyring.js';
import type { Logger } from '../src/lib/log.js';
import { queueDepthOf, taskEnded } from '../src/tasks/admission.js';
import { asGiven, type FileStore } from '../src/tasks/files.js';
import type { AgentMetrics } from '../src/telemetry/metrics.js';
import { createAdmissionActivities } from './admission.js';
import { followsCrash, mayBegin } from './checks.js';
import { createDelegationActivities } from './delegation.js';
import { loadHooks } from './hooks/index.js';
import { createModelActivities } from './model/index.js';
import { publicUrlOf } from './notifications/channels.js';
import { createCourierActivities } from './notifications/index.js';
import { createQuery } from './query.js';
import { createRemoteActivities } from './remote/index.js';
import { readLastStep } from './retry.js';
import { createScheduleActivities } from './schedules.js';
import { setupFor } from './setup.js';
import { loadTools, type ToolSummary } from './tools/index.js';
import type { Activities, AgentSetup } from './types.js';

export interface ActivityDependencies {
  config: Config;
  client: Client;
  files: FileStore;
  keyring: Keyring;
  log: Logger;
  metrics: AgentMetrics;
  /** A task queue that only this process serves. */
  ownQueue?: string;
  /** Aborts when the worker begins to stop. */
  stopping: AbortSignal;
  /** Where this process's own gateway serves, once it does. In a `hurry`, it waits only for one that is sure to. */
  localUrl?(hurry?: boolean): Promise<string | undefined>;
  runEvents?: AgentSetup['runEvents'];
}

/** Every side effect of one agent. Throws a `UserError` if its model, tools or hooks are unfit. */
export async function createActivities(
  dependencies: ActivityDependencies,
): Promise<{ activities: Activities; tools: ToolSummary[]; close(): Promise<void> }> {
  const { config, client, files, keyring, log, metrics, stopping } = dependencies;
  const { inference, lifecycle } = config;
  const courier = createCourierActivities(dependencies);
  const query = createQuery(client, stopping);
  const model = await createModelActivities({ config, client, query, files, log });
  const hooks = await loadHooks({ config, log });
  const tools = await loadTools({
    config,
    files,
    keyring,
    log,
    ownQueue: dependencies.ownQueue,
    publicUrl: async () => publicUrlOf(config, await dependencies.localUrl?.(true)),
    taskEnded: (taskId, signal) => taskEnded(client, taskId, signal),
  });
  const { prepareCalls, runCall } = tools.activities({
    mayBegin: (once) => mayBegin(client, log, once),
    followsCrash: () => followsCrash(client),
  });

  const setup: AgentSetup = {
    system: { role: 'system', prompt: inference.systemPrompt, tools: tools.specs },
    maxTurns: inference.maxTurns,
    maxReopens: lifecycle.maxTaskReopens,
    patience: {
      timeoutSecs: lifecycle.inputTimeoutSecs,
      onTimeout: lifecycle.onInputTimeout,
      escalate: lifecycle.escalate,
    },
    queueDepth: queueDepthOf(lifecycle),
    hooks: hooks.names,
    runEvents: dependencies.runEvents,
    notifies: config.notifications.length > 0,
    budget: config.budget,
  };
  const activities: Activities = {
    loadAgent: async () => setup,
    loadOutsideAgent: async (kind, credential) => setupFor(setup, kind, credential),
    listExposedTools: async () => tools.exposed,
    loadRunEvents: async () => setup.runEvents,
    readLastStep: (retry, from) => readLastStep({ client, query }, retry, from),
    ...model,
    callModel: (request) => metrics.timeModelCall(() => model.callModel(request)),
    prepareCalls,
    runCall,
    runTool: runCall,
    async runHooks(call) {
      if (call.name !== 'onTaskStart') return hooks.activities.runHooks(call);
      const event = { ...call.event, parts: await asGiven(files, call.event.parts) };
      return hooks.activities.runHooks({ ...call, event });
    },
    ...courier,
    ...createScheduleActivities(dependencies),
    ...createDelegationActivities(config.name, dependencies),
    ...createRemoteActivities(dependencies),
    ...createAdmissionActivities({ client, agent: config.name, stopping }),
  };
  return { activities, tools: tools.summaries, close: tools.close };
}
