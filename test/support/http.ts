import { once } from 'node:events';
import {
  createServer,
  request as forward,
  type IncomingMessage,
  type ServerResponse,
} from 'node:http';
import type { AddressInfo } from 'node:net';
import { cleanUp } from './cleanup.js';

type Listener = (request: IncomingMessage, response: ServerResponse) => unknown;

/**
 * Serves on loopback until the clean-up, and returns the origin. What the listener throws fails the
 * run, unless it is the error of a body that was cut off: tests kill callers at any moment.
 */
export async function serve(listener: Listener, port = 0) {
  const server = createServer(async (request, response) => {
    try {
      await listener(request, response);
    } catch (error) {
      if (error !== request.errored) throw error;
    }
  }).listen(port, '127.0.0.1');
  cleanUp(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Passes a request on to `url`. `beforeAnswer` runs once the answer is in, to delay or lose it. */
export function passOn(
  request: IncomingMessage,
  response: ServerResponse,
  url: string,
  beforeAnswer = (): unknown => undefined,
) {
  const onward = forward(url, { method: request.method, headers: request.headers });
  response.on('close', () => onward.destroy());
  request.pipe(onward.on('error', () => response.destroy()));
  onward.on('response', async (answer) => {
    await beforeAnswer();
    answer.pipe(response.writeHead(answer.statusCode, answer.headers));
  });
}
