/** The SDK's native core, which workers run on. Only a process with a worker loads it. */

import { IllegalStateError } from '@temporalio/common';
import { NativeConnection, Runtime } from '@temporalio/worker';
import { messageOf, UserError } from '../core/errors.js';
import type { Logger } from '../lib/log.js';
import type { TemporalTarget } from './connection.js';

/** The SDK warns so of the worker of a process's own queue, which is meant to run activities alone. */
const NO_WORKFLOWS = 'No workflows registered';

export async function connectNative(
  { connectionOptions }: TemporalTarget,
  log: Logger,
): Promise<NativeConnection> {
  installRuntime(log);
  const isNear = /^(127\.0\.0\.1|localhost|\[::1])(:|$)/.test(connectionOptions.address);
  return NativeConnection.connect({
    ...connectionOptions,
    // Holdpoint's own limits allow larger payloads than the SDK would pass without a warning.
    payloadLimits: { payloadsWarnSize: 0, memoWarnSize: 0 },
    // On one machine, compressing only costs time.
    ...(isNear && { grpcCompression: { codec: 'none' } }),
  }).catch((error: unknown) => {
    throw new UserError(
      `A worker cannot reach Temporal at ${connectionOptions.address}: ${messageOf(error)}. Check the address and the TLS settings.`,
    );
  });
}

/**
 * Sends the SDK's logs, its native core's too, through ours, and leaves signals to whoever owns the
 * process. There is one runtime in a process, so one that is there already stays as it is.
 */
function installRuntime(log: Logger): void {
  // An idle runtime is shut down, and comes back with these. To install another would replace them.
  if (Object.keys(Runtime.defaultOptions).length > 0) return;
  const at =
    (level: 'trace' | 'debug' | 'info' | 'warn' | 'error') =>
    (message: string, { error, workflowId, ...meta }: Record<string, unknown> = {}): void =>
      log[message.startsWith(NO_WORKFLOWS) ? 'debug' : level](
        { taskId: workflowId, ...meta, err: error },
        message,
      );
  const levels = {
    trace: at('trace'),
    debug: at('debug'),
    info: at('info'),
    warn: at('warn'),
    error: at('error'),
  };
  try {
    Runtime.install({
      logger: {
        ...levels,
        log: (level, message, meta) =>
          levels[level.toLowerCase() as Lowercase<typeof level>](message, meta),
      },
      telemetryOptions: { logging: { filter: { core: 'WARN', other: 'ERROR' }, forward: {} } },
      shutdownSignals: [],
    });
  } catch (error) {
    if (!(error instanceof IllegalStateError)) throw error;
  }
}
