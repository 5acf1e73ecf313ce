import { type ServerResponse, STATUS_CODES } from 'node:http';
import type { Dialect, ErrorTurn, Reply, Turn, Wire } from './types.js';

export function sendError(response: ServerResponse, dialect: Dialect, error: ErrorTurn) {
  const { status, headers, message = STATUS_CODES[status] ?? 'Overloaded' } = error;
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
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
  response.writeHead(200, { 'content-type': 'text/event-stream' });

  let unsent = stream.start();
  const text = turn.text ?? (turn.stop === 'refusal' ? 'I cannot help with that.' : undefined);
  for (const chunk of turn.chunks ?? (text === undefined ? [] : [text])) {
    if (typeof chunk === 'string') {
      unsent += stream.text(chunk);
      continue;
    }
    response.write(unsent);
    unsent = '';
    await (typeof chunk === 'function' ? chunk() : chunk);
  }

  if (turn.then === 'drop') response.write(`${unsent}\n`, () => response.destroy());
  else if (turn.then === 'end-early') response.end(unsent);
  else response.end(unsent + (turn.then === 'overloaded' ? stream.overloaded() : stream.end()));
}
