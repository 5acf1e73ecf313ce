import { once } from 'node:events';
import type { OutgoingHttpHeaders } from 'node:http';
import type { FastifyReply } from 'fastify';

/** Well under the minute after which proxies usually drop a silent connection. */
export const KEEP_ALIVE_MS = 15_000;

export interface ServerEvent {
  /** Sent as JSON. */
  data: unknown;
  /** A name of the program's own, never a user's text. */
  event?: string;
}

export interface StreamOptions {
  /** Aborts when the client has gone or the gateway is closing. The events must then end. */
  signal: AbortSignal;
  /** The last event of a stream that failed after it began. */
  onError(error: unknown): ServerEvent;
}

/**
 * Answers with server-sent events, and resolves when they have ended. An error before the first
 * event is thrown, so that it becomes an ordinary response. The next event is pulled only when the
 * client has taken the ones before, so a slow reader holds no more than a socket's buffer.
 */
export async function sendEvents(
  reply: FastifyReply,
  events: AsyncIterable<ServerEvent>,
  { signal, onError }: StreamOptions,
): Promise<void> {
  const { raw } = reply;
  let keepAlive: NodeJS.Timeout | undefined;
  try {
    for await (const event of events) {
      keepAlive ??= begin(reply);
      if (!raw.write(frame(event))) await once(raw, 'drain', { signal });
    }
    keepAlive ??= begin(reply);
  } catch (error) {
    if (!keepAlive) throw error;
    if (!signal.aborted) raw.write(frame(onError(error)));
  } finally {
    clearInterval(keepAlive);
  }
  // A client that has stopped reading must not hold up a gateway that is closing.
  if (signal.aborted && raw.writableNeedDrain) raw.destroy();
  else raw.end();
}

function begin(reply: FastifyReply): NodeJS.Timeout {
  const { raw } = reply.hijack();
  raw.writeHead(200, {
    ...(reply.getHeaders() as OutgoingHttpHeaders),
    'content-type': 'text/event-stream',
    'cache-control': 'no-store',
    // Or nginx would hold events back.
    'x-accel-buffering': 'no',
    connection: 'close',
  });
  return setInterval(() => raw.writableNeedDrain || raw.write(': keep-alive\n\n'), KEEP_ALIVE_MS);
}

function frame({ event, data }: ServerEvent): string {
  return `${event ? `event: ${event}\n` : ''}data: ${JSON.stringify(data)}\n\n`;
}
