import { activityInfo } from '@temporalio/activity';
import type { Client } from '@temporalio/client';
import { ApplicationFailure } from '@temporalio/common';
import type { Config, Driver } from '../../src/agents/config.js';
import { type ModelProgress, ProgressWriter } from '../../src/core/model-progress.js';
import { tokensOf } from '../../src/core/spending.js';
import type { Compaction, Entry, ModelTurn } from '../../src/core/transcript.js';
import type { Logger } from '../../src/lib/log.js';
import type { FileStore } from '../../src/tasks/files.js';
import { currentHeartbeat, isStopFailure } from '../../src/temporal/heartbeats.js';
import type { Query } from '../query.js';
import type { ModelActivities } from '../types.js';
import { type Compactor, isDue, summarise } from './compaction.js';
import { Explanations } from './explanation.js';
import { createFileReader } from './files.js';
import { amended, isOverflow, type Model, type ModelCall } from './model.js';
import { openProvider, type ProviderSettings } from './provider.js';
import { NO_PROSE, openScript } from './scripted.js';
import { Meter } from './spending.js';
import { createTranscriptReader } from './transcripts.js';

/** The first text waits this long for its heartbeat, so a reply that comes at once costs none. */
const FIRST_TEXT_MS = 250;
const FURTHER_TEXT_MS = 1000;

const DEFAULT_THRESHOLD = 0.8;

interface Dependencies {
  config: Pick<Config, 'name' | 'inference' | 'budget' | 'isUnderUsdBudget'>;
  client: Client;
  query: Query;
  files: FileStore;
  log: Logger;
}

interface Models {
  agent: Model;
  /** The agent's model, for an answer in words alone. */
  prose: Model;
  /** Absent if compaction is off. */
  compactor?: Compactor;
}

export async function createModelActivities(dependencies: Dependencies): Promise<ModelActivities> {
  const models = await openModels(dependencies);
  const { config, client, query } = dependencies;
  const [readEntries, withFiles] = [
    createTranscriptReader(query),
    createFileReader(dependencies.files),
  ];
  const readContext: typeof readEntries = async (...where) =>
    withFiles(await readEntries(...where));
  const { contextTokens } = config.inference;
  const explanations = new Explanations(client, config.name, {
    model: models.prose,
    contextTokens,
    query,
    readContext,
  });
  return {
    explain: (input) => metered((call) => explanations.explain(input, call)),
    declineToExplain: (input, cause, spent) => explanations.decline(input, cause, spent),
    callModel: (request) =>
      metered(async (call) => {
        const context = await readContext(request);
        return request.compact ? compact(context, models, call) : nextStep(context, models, call);
      }),
  };
}

async function openModels({ config, log }: Dependencies): Promise<Models> {
  const { inference, budget, isUnderUsdBudget = false } = config;
  const { driver, maxTokens, price, contextTokens, compaction = {} } = inference;
  const needsPrice = budget?.usd !== undefined || isUnderUsdBudget;
  const open = async (of: Driver, settings: ProviderSettings): Promise<Model> =>
    of.api === 'scripted' || of.api === 'none'
      ? NO_PROSE
      : openProvider(of, { ...settings, needsPrice }, log);

  const prose = await open(driver, { maxTokens, price });
  const agent =
    driver.api === 'scripted' ? await openScript(driver.script, { price, needsPrice }) : prose;
  if (!compaction) return { agent, prose };

  const { threshold = DEFAULT_THRESHOLD, systemPrompt } = compaction;
  const differs = compaction.driver ?? compaction.price;
  const model = differs
    ? await open(compaction.driver ?? driver, { price: compaction.price })
    : prose;
  return { agent, prose, compactor: { model, systemPrompt, threshold, contextTokens } };
}

/** The model's next turn, or a summary if the conversation is too long for one. */
async function nextStep(
  context: Entry[],
  models: Models,
  call: ModelCall,
): Promise<ModelTurn | Compaction> {
  if (models.compactor && isDue(context, models.compactor)) {
    const compaction = await compact(context, models, call);
    if (compaction.summary) return compaction;
  }
  try {
    return await models.agent(context, call);
  } catch (error) {
    if (!isOverflow(error)) throw error;
    call.onRestart();
    const compaction = await compact(context, models, call);
    if (compaction.summary) return compaction;
    throw error;
  }
}

async function compact(
  context: Entry[],
  { compactor }: Models,
  call: ModelCall,
): Promise<Compaction> {
  const summary = compactor && (await summarise(context, compactor, call));
  return { summary, usage: call.meter.total };
}

/** Runs the model calls of an activity. Its heartbeats carry their text, and what they have cost. */
async function metered<T>(work: (call: ModelCall) => Promise<T>): Promise<T> {
  const heartbeat = currentHeartbeat();
  const { signal } = heartbeat;
  const { attempt, heartbeatDetails } = activityInfo();
  const meter = new Meter((heartbeatDetails as Partial<ModelProgress> | undefined)?.spent);
  const before = tokensOf(meter.total);
  const progress = new ProgressWriter(attempt);
  heartbeat.details = (): ModelProgress => ({ ...progress.next(), spent: meter.total });
  let pending: NodeJS.Timeout | undefined;
  let delay = FIRST_TEXT_MS;
  let restarted: Promise<unknown> | undefined;

  function onText(text: string): void {
    progress.append(text);
    pending ??= setTimeout(() => {
      pending = undefined;
      delay = FURTHER_TEXT_MS;
      void heartbeat.send();
    }, delay);
  }

  function onRestart(): void {
    progress.restart();
    restarted = heartbeat.send();
  }

  try {
    signal.throwIfAborted();
    return await work({ signal, onText, onRestart, meter });
  } catch (error) {
    signal.throwIfAborted();
    if (isStopFailure(error)) throw error;
    const usage = meter.total;
    // The next attempt learns what was spent only if that is stored before this one fails.
    if (tokensOf(usage) > before) await heartbeat.send();
    throw error instanceof ApplicationFailure ? amended(error, { details: [{ usage }] }) : error;
  } finally {
    clearTimeout(pending);
    await restarted;
  }
}
