import {
  Counter,
  collectDefaultMetrics,
  Gauge,
  Histogram,
  type Metric,
  Registry,
} from 'prom-client';
import type { Closure } from '../core/sinks.js';
import type { TaskState } from '../core/task.js';
import type { Usage } from '../core/transcript.js';

const [MINUTE, HOUR, DAY] = [60, 3600, 86_400];

/** What one agent's worker counts. */
export interface AgentMetrics {
  requestClosed(closure: Closure): void;
  timeModelCall<T extends { usage: Usage }>(call: () => Promise<T>): Promise<T>;
  deliveryFailed(channel: string): void;
}

interface MeteredRecord {
  lagSecs: number;
  countByState(agent: string): Promise<[TaskState, number][]>;
}

/** One runtime's Prometheus metrics. No label takes a value that a caller or a model chose. */
export class Metrics {
  readonly registry = new Registry();

  readonly #decisions = new Counter({
    name: 'holdpoint_decisions_total',
    help: 'Responses that counted.',
    labelNames: ['agent', 'kind', 'action'],
    registers: [this.registry],
  });
  readonly #expiries = new Counter({
    name: 'holdpoint_expiries_total',
    help: 'Requests that no one answered in time.',
    labelNames: ['agent', 'kind'],
    registers: [this.registry],
  });
  readonly #waits = new Histogram({
    name: 'holdpoint_wait_seconds',
    help: 'Time from the opening of a round to a response or an expiry.',
    labelNames: ['agent', 'kind'],
    buckets: [1, 10, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 4 * HOUR, DAY, 7 * DAY, 30 * DAY],
    registers: [this.registry],
  });
  readonly #modelCalls = new Histogram({
    name: 'holdpoint_model_call_seconds',
    help: 'Duration of each attempt at a model turn.',
    labelNames: ['agent', 'outcome'],
    buckets: [0.25, 0.5, 1, 2, 5, 10, 30, MINUTE, 2 * MINUTE, 5 * MINUTE],
    registers: [this.registry],
  });
  readonly #tokens = new Counter({
    name: 'holdpoint_model_tokens_total',
    help: 'Tokens of finished model turns. Cached input is counted in input too.',
    labelNames: ['agent', 'type'],
    registers: [this.registry],
  });
  readonly #failedDeliveries = new Counter({
    name: 'holdpoint_failed_deliveries_total',
    help: 'Attempts to reach a webhook, Slack or a push receiver that failed.',
    labelNames: ['agent', 'channel'],
    registers: [this.registry],
  });

  /** What is not one agent's, such as the process's memory, is labelled with the service's name. */
  constructor(service: string) {
    this.registry.setDefaultLabels({ agent: service });
    for (const metric of processMetrics()) this.registry.registerMetric(metric);
  }

  of(agent: string): AgentMetrics {
    return {
      requestClosed: ({ kind, action, waitedMs }) => {
        if (action === 'expired') this.#expiries.inc({ kind, agent });
        else this.#decisions.inc({ kind, action, agent });
        this.#waits.observe({ kind, agent }, waitedMs / 1000);
      },
      timeModelCall: (call) => this.#timeModelCall(agent, call),
      deliveryFailed: (channel) => this.#failedDeliveries.inc({ channel, agent }),
    };
  }

  /** The record is asked at each scrape. While it cannot count, that gauge has no values rather than old ones. */
  reportRecord(agents: string[], record: MeteredRecord): void {
    const lag: Gauge = new Gauge({
      name: 'holdpoint_record_lag_seconds',
      help: "How far the record may be behind Temporal, as this gateway's copier knows it.",
      registers: [this.registry],
      collect: () => lag.set(record.lagSecs),
    });
    const gauge: Gauge = new Gauge({
      name: 'holdpoint_tasks',
      help: "The agent's tasks in the record. Every gateway that shares it reports the same totals.",
      labelNames: ['agent', 'state'],
      registers: [this.registry],
      async collect() {
        const counted = new Map<string, [TaskState, number][]>();
        for (const agent of agents)
          counted.set(agent, await record.countByState(agent).catch(() => []));
        gauge.reset();
        for (const [agent, counts] of counted) {
          for (const [state, tasks] of counts) gauge.set({ state, agent }, tasks);
        }
      },
    });
  }

  async #timeModelCall<T extends { usage: Usage }>(
    agent: string,
    call: () => Promise<T>,
  ): Promise<T> {
    const stop = this.#modelCalls.startTimer();
    const turn = await call().catch((error: unknown) => {
      stop({ outcome: 'failed', agent });
      throw error;
    });
    stop({ outcome: 'succeeded', agent });
    const { inputTokens, outputTokens, cachedInputTokens = 0 } = turn.usage;
    this.#tokens.inc({ type: 'input', agent }, inputTokens);
    this.#tokens.inc({ type: 'output', agent }, outputTokens);
    this.#tokens.inc({ type: 'cached_input', agent }, cachedInputTokens);
    return turn;
  }
}

let ofProcess: Registry | undefined;

/** Their observers cannot be stopped, so all the runtimes of a process share one set. */
function processMetrics(): Metric[] {
  if (!ofProcess) {
    ofProcess = new Registry();
    collectDefaultMetrics({ register: ofProcess, eventLoopMonitoringPrecision: 100 });
  }
  const register = ofProcess;
  return register.getMetricsAsArray().flatMap(({ name }) => register.getSingleMetric(name) ?? []);
}
