import type { Server } from 'node:http';
import type { Socket } from 'node:net';

/** Every HTTP/2 connection opens with this, and no HTTP/1 request does. */
const PREFACE = 'PRI';

/**
 * Hands the server's HTTP/2 connections to `onHttp2`, so that one port serves gRPC too. Returns a
 * function that drops the connections which have not spoken yet: they would hold up its closing.
 */
export function divertHttp2(
  server: Server,
  onHttp2: (socket: Socket) => Promise<void>,
): () => void {
  const onHttp1 = server.listeners('connection');
  const silent = new Set<Socket>();

  server.removeAllListeners('connection').on('connection', (socket: Socket) => {
    let opening = Buffer.alloc(0);
    const drop = (): void => void socket.destroy();
    const timer = setTimeout(drop, server.headersTimeout);
    const forget = (): void => {
      clearTimeout(timer);
      silent.delete(socket);
    };
    const sort = (chunk: Buffer): void => {
      opening = Buffer.concat([opening, chunk]);
      if (opening.length < PREFACE.length) return;
      forget();
      socket.off('data', sort).off('end', drop).off('close', forget).pause().unshift(opening);
      if (opening.toString('latin1', 0, PREFACE.length) === PREFACE) {
        onHttp2(socket).catch(drop);
      } else {
        for (const listener of onHttp1) listener.call(server, socket);
        socket.off('error', drop).resume();
      }
    };
    silent.add(socket);
    socket.on('data', sort).on('end', drop).on('error', drop).on('close', forget);
  });

  return () => {
    for (const socket of silent) socket.destroy();
  };
}
