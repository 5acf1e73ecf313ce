import { once } from 'node:events';
import { type AddressInfo, createServer } from 'node:net';
import { cleanUp } from './cleanup.js';

/** Holds a loopback port, where connections are accepted and never answered. */
export async function takePort(port = 0) {
  const server = createServer((socket) => socket.unref()).listen(port, '127.0.0.1');
  cleanUp(() => server.close());
  await once(server, 'listening');
  return (server.address() as AddressInfo).port;
}

/** A loopback port where nothing listens. */
export async function closedPort() {
  const server = createServer().listen(0, '127.0.0.1');
  await once(server, 'listening');
  const { port } = server.address() as AddressInfo;
  await once(server.close(), 'close');
  return port;
}
