// @ts-nocheck: tests have no types, and the type-checked soak imports this.
import { type ServerResponse, STATUS_CODES } from 'node:http';
import type { Dialect, ErrorTurn, Reply, Turn, Wire } from './types.js';

export function sendError(response: ServerResponse, dialect: Dialect, error: ErrorTurn) {
  const { status, headers, message = STATUS_CODES[status] ?? 'Overloaded' } = error;
  response.writeHead(status, {
    'content-type': 'application/json',
    ...dialect.errorHeaders?.(error),
    ...headers,
  });
  response.end(error.body ?? JSON.stringify(dialect.errorBody({ ...error, message })));
}

interface Performance {
  dialect: Dialect;
  turn: Turn;
  reply: Reply;
  body: Wire;
}

/** Writes once for each hold, so a turn that has none is a single write. */
export async function sendStream(response: ServerResponse, performance: Performance) {
  const { dialect, turn, reply, body } = performance;
  const stream = dialect.stream(reply, body);
  response.writeHead(200, { 'content-type': dialect.contentType ?? 'text/event-stream' });
  const bytesOf = (events: string) => Buffer.from(events, dialect.contentType ? 'latin1' : 'utf8');

  let unsent = stream.start();
  const text = turn.text ?? (turn.stop === 'refusal' ? 'I cannot help with that.' : undefined);
  for (const chunk of turn.chunks ?? (text === undefined ? [] : [text])) {
    if (typeof chunk === 'string') {
      unsent += stream.text(chunk);
      continue;
    }
    response.write(bytesOf(unsent));
    unsent = '';
    await (typeof chunk === 'function' ? chunk() : chunk);
  }

  const { then } = turn;
  if (then === 'drop') return void response.write(bytesOf(`${unsent}\n`), () => response.destroy());
  if (then === 'overloaded') unsent += stream.overloaded();
  else if (typeof then === 'object') unsent += stream.invalid(then.invalid);
  else if (then !== 'end-early') unsent += stream.end();
  response.end(bytesOf(unsent));
}
