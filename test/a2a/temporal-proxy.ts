import { once } from 'node:events';
import { connect, createServer, type IncomingHttpHeaders } from 'node:http2';
import type { AddressInfo } from 'node:net';
import { inject } from 'vitest';
import { cleanUp } from '../support/cleanup.js';

/** Stands between a gateway and Temporal, and notes its calls and its reads of history. */
export async function startTemporalProxy() {
  const upstream = connect(`http://${inject('temporalAddress')}`, { maxSessionMemory: 100 });
  const reads = { open: 0, total: 0 };
  const calls: IncomingHttpHeaders[] = [];
  /** While set, each call, or each of one method, is answered with this gRPC error. */
  const fault: { status?: number; message?: string; method?: string } = {};
  /** Calls of these methods are never answered. */
  const unanswered = new Set<string>();
  /** By method: the size of each request. */
  const sizes: Record<string, number[]> = {};

  const server = createServer({ maxSessionMemory: 100 }).on('stream', (stream, headers) => {
    stream.on('error', () => {});
    calls.push(headers);
    const method = headers[':path'].split('/').at(-1);
    if (unanswered.has(method)) return void stream.resume();
    if (fault.status && method === (fault.method ?? method)) {
      const status = { 'grpc-status': fault.status, 'grpc-message': fault.message };
      stream
        .resume()
        .respond({ 'content-type': 'application/grpc', ...status }, { endStream: true });
      return;
    }
    if (method === 'GetWorkflowExecutionHistory') {
      reads.open++;
      reads.total++;
      stream.on('close', () => reads.open--);
    }
    const leave = new AbortController();
    const call = upstream.request(headers, { signal: leave.signal }).on('error', () => {});
    let trailers = {};
    call.on('trailers', (received) => {
      trailers = received;
    });
    call.on('response', (response) => {
      if (stream.destroyed) return;
      const endStream = 'grpc-status' in response;
      stream.respond(response, { endStream, waitForTrailers: !endStream });
      if (endStream) call.resume();
      else call.pipe(stream);
    });
    stream.on('wantTrailers', () => stream.sendTrailers(trailers));
    stream.on('close', () => leave.abort()).pipe(call);
    sizes[method] ??= [];
    const at = sizes[method].push(0) - 1;
    stream.on('data', (chunk) => {
      sizes[method][at] += chunk.length;
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  cleanUp(() => [server.close(), upstream.destroy()]);
  return {
    address: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    reads,
    calls,
    sizes,
    fault,
    unanswered,
  };
}
