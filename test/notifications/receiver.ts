import type { IncomingHttpHeaders } from 'node:http';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { serve } from '../support/http.js';

export interface Attempt {
  path: string;
  headers: IncomingHttpHeaders;
  raw: string;
  // biome-ignore lint/suspicious/noExplicitAny: JSON off the wire, whose shape is what is under test
  body: any;
  /** Absent until it has been answered. */
  status?: number;
  at: number;
  /** A handler may add headers to its answer. */
  answerHeaders: Record<string, string>;
}

type Handler = (attempt: Attempt) => number | Promise<number>;

/** A loopback server that records what is posted to it. It answers 200 unless told otherwise. */
export async function startReceiver() {
  const attempts: Attempt[] = [];
  const handlers: { path: string; mark: string; handler: Handler }[] = [];
  const origin = await serve(async (request, response) => {
    const raw = await text(request);
    const { url: path, headers } = request;
    const attempt: Attempt = {
      path,
      headers,
      raw,
      body: JSON.parse(raw),
      at: Date.now(),
      answerHeaders: { location: '/elsewhere' },
    };
    attempts.push(attempt);
    const { handler = () => 200 } =
      handlers.findLast((each) => each.path === path && raw.includes(each.mark)) ?? {};
    attempt.status = await handler(attempt);
    response.writeHead(attempt.status, attempt.answerHeaders).end();
  });

  /** What one path gets. With a `mark`, such as a task's id, only the bodies that hold it. */
  function at(path: string, mark = '') {
    const tried = () => attempts.filter((each) => each.path === path && each.raw.includes(mark));
    const taken = () => tried().filter(({ status }) => status === 200);
    return {
      url: origin + path,
      tried,
      taken,
      answer: (handler: Handler) => void handlers.push({ path, mark, handler }),
      /** Waits for a delivery that holds `wanted`, and returns all that were taken. */
      async until(wanted: string) {
        await expect
          .poll(() => taken().some(({ raw }) => raw.includes(wanted)), { message: wanted })
          .toBe(true);
        return taken();
      },
    };
  }
  return { port: Number(new URL(origin).port), at };
}

/** A task's audit trail, from the operator API. */
export async function trailOf(agent: { url: string }, { id }: { id: string }, headers = {}) {
  return (await (await fetch(`${agent.url}/api/tasks/${id}`, { headers })).json()).trail;
}
