/** `holdpoint/runtime`: run agents in a program of your own. */

import type { Client, Connection } from '@temporalio/client';
import type { NativeConnection } from '@temporalio/worker';
import type { FastifyBaseLogger } from 'fastify';
import { pino } from 'pino';
import { z } from 'zod';
import { buildService, type ServiceOptions } from '../agents/service.js';
import { exactly, parseShape } from '../agents/user-code/shape.js';
import { messageOf, UserError } from '../core/errors.js';
import type { HostSignIn } from '../gateway/auth/host.js';
import type { Logger } from '../lib/log.js';
import { readDrainMs, temporalFromEnvironment } from './environment.js';
import { type Holdpoint, startRuntime } from './runtime.js';
import type { TemporalOptions } from './temporal.js';

export type { CredentialOptions, NotificationOptions, ServiceOptions } from '../agents/service.js';
export type { HostSignIn, HostUser } from '../gateway/auth/host.js';
export type { Holdpoint, TemporalOptions };

export interface HoldpointOptions extends ServiceOptions, HostSignIn {
  /** By default what Temporal's standard variables select, or else an embedded server in `stateDir`. */
  temporal?: TemporalOptions | Connection | NativeConnection | Client;
  /** The record's database: `postgres://…` or `file:PATH`. By default `HOLDPOINT_DATABASE_URL`, or a file in `stateDir`. */
  database?: string;
  /** A pino logger, such as a Fastify app's `log`. By default nothing is logged. */
  logger?: FastifyBaseLogger;
  /** Whether this process runs tasks, or the names of the agents whose tasks it runs. By default all. */
  worker?: boolean | string[];
  /** Whether it may `listen` or be mounted. By default it may. */
  gateway?: boolean;
  /** How long calls in flight get to finish on `close`. By default `HOLDPOINT_DRAIN_SECS`, or 10. */
  drainSecs?: number;
}

const has =
  (method: string) =>
  (value: unknown): boolean =>
    method in Object(value);

const OwnOptions = z.object({
  temporal: z.preprocess(
    asTemporalOptions,
    exactly({
      address: z.string().min(1).optional(),
      namespace: z.string().min(1).optional(),
      tls: z.custom<TemporalOptions['tls']>().optional(),
      apiKey: z.string().optional(),
      metadata: z.custom<TemporalOptions['metadata']>().optional(),
      uiUrl: z.url({ protocol: /^https?$/ }).optional(),
      connection: z
        .custom<Connection>(
          has('workflowService'),
          "expected one of the Temporal SDK's connections",
        )
        .optional(),
    })
      .refine(({ address, connection }) => address || connection, 'give an address or a connection')
      .optional(),
  ),
  database: z.string().optional(),
  logger: z.custom<Logger>(has('child'), 'expected a pino logger').optional(),
  worker: z
    .union([z.boolean(), z.array(z.string())], "expected true, false or agents' names")
    .default(true),
  gateway: z.boolean().default(true),
  drainSecs: z.number().min(0).max(86_400).optional(),
  authenticate: z
    .custom<HostSignIn['authenticate']>(
      (value) => typeof value === 'function',
      'expected a function',
    )
    .optional(),
  signInUrl: z.string().optional(),
});

/**
 * Starts the agents' workers, and Temporal unless there is one to use. It serves nothing until `listen`
 * is called or its plugin is registered. If it cannot start, it throws and leaves nothing open.
 */
export async function createHoldpoint(options: HoldpointOptions): Promise<Holdpoint> {
  const { logger: log = pino({ level: 'silent' }), worker, drainSecs, ...own } = readOwn(options);
  const role = worker === false ? 'gateway' : own.gateway ? 'all' : 'worker';
  const working = Array.isArray(worker) ? worker : undefined;
  const { service, warnings } = await buildService(options, role, log, working);
  for (const warning of warnings) log.warn(warning);

  const temporal = own.temporal ?? temporalFromEnvironment();
  if (!temporal && worker === false) {
    throw new UserError(
      'With worker: false, the tasks run elsewhere. Give temporal, or set TEMPORAL_ADDRESS.',
    );
  }
  // A program's idempotency keys must hold across an edit of a manifest, as a caller's token does.
  for (const agent of service.agents) agent.fingerprint = undefined;
  const runtime = await startRuntime(service, {
    ...own,
    log,
    temporal,
    hosted: true,
    worker: worker === true ? service.agents.map(({ name }) => name) : [...new Set(worker || [])],
    drainMs: drainSecs === undefined ? readDrainMs() : drainSecs * 1000,
  });
  const { listen, plugin, agent, token, close } = runtime;
  return { listen, plugin, agent, token, close, [Symbol.asyncDispose]: close };
}

function readOwn(options: HoldpointOptions): z.infer<typeof OwnOptions> {
  try {
    return parseShape(OwnOptions, options);
  } catch (error) {
    throw new UserError(`The options of createHoldpoint are not valid: ${messageOf(error)}.`);
  }
}

/** A client or a connection may be given by itself. */
function asTemporalOptions(given: unknown): unknown {
  if (has('workflow')(given)) {
    const { connection, options } = given as Client;
    return { connection, namespace: options.namespace };
  }
  return has('workflowService')(given) ? { connection: given } : given;
}
