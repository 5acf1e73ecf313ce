/** Remote agents on the stock `@a2a-js/sdk`, one for each version of A2A. */

import { randomUUID } from 'node:crypto';
import { text } from 'node:stream/consumers';
import * as wire from '@a2a-js/sdk';
import * as current from '@a2a-js/sdk/server';
import * as legacy from 'a2a-sdk-0.3/server';
import { passOn, serve } from '../support/http.js';

/** What the agent does about one message. A file has `bytes` or a `url`. */
export interface Move {
  state: 'working' | 'input-required' | 'completed' | 'failed';
  say?: string;
  response?: string;
  files?: { name: string; bytes?: string; url?: string }[];
}

const DIALECTS = {
  '1.0': {
    sdk: current,
    card: (url: string) => ({
      supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
    }),
    textOf: ({ parts }) => parts[0].content.value,
    state: (name: string) => `TASK_STATE_${name.toUpperCase().replace('-', '_')}`,
    message: (text: string) => ({ messageId: randomUUID(), role: 'ROLE_AGENT', parts: [{ text }] }),
    part: ({ text, name, bytes, url }) =>
      text ? { text } : { filename: name, ...(url ? { url } : { raw: btoa(bytes) }) },
    task: (task) => current.AgentEvent.task(wire.Task.fromJSON(task)),
    status: (event) => current.AgentEvent.statusUpdate(wire.TaskStatusUpdateEvent.fromJSON(event)),
    artifact: (event) =>
      current.AgentEvent.artifactUpdate(wire.TaskArtifactUpdateEvent.fromJSON(event)),
    context: () => new current.ServerCallContext({ requestedVersion: '1.0' }),
  },
  '0.3': {
    sdk: legacy,
    card: (url: string) => ({ url, protocolVersion: '0.3.0', preferredTransport: 'JSONRPC' }),
    textOf: ({ parts }) => parts[0].text,
    state: (name: string) => name,
    message: (text: string) => ({
      kind: 'message',
      messageId: randomUUID(),
      role: 'agent',
      parts: [{ kind: 'text', text }],
    }),
    part: ({ text, name, bytes, url }) =>
      text
        ? { kind: 'text', text }
        : { kind: 'file', file: { name, ...(url ? { uri: url } : { bytes: btoa(bytes) }) } },
    task: (task) => ({ kind: 'task', ...task }),
    status: (event) => ({ kind: 'status-update', final: true, ...event }),
    artifact: (event) => ({ kind: 'artifact-update', ...event }),
    context: () => undefined,
  },
};

/** With `claims`, its card names that address in place of its own. */
export async function startCourier(version: keyof typeof DIALECTS, { claims = '' } = {}) {
  const dialect = DIALECTS[version];
  const { sdk } = dialect;
  const jobs = new Map<string, ReturnType<typeof job>>();
  const requests: { path: string; token?: string }[] = [];

  const statusOf = (state: string, say?: string) => ({
    state: dialect.state(state),
    timestamp: new Date().toISOString(),
    ...(say && { message: dialect.message(say) }),
  });
  const executor = {
    async execute({ taskId, contextId, task, userMessage }, bus) {
      const said = dialect.textOf(userMessage);
      const own =
        jobs.get(said) ?? [...jobs.values()].find(({ taskIds }) => taskIds.includes(taskId));
      if (!task) own.taskIds.push(taskId);
      const move = own.moves[task ? own.heard.push(said) : 0];
      const opening = task && (version === '1.0' ? wire.Task.toJSON(task) : task);
      bus.publish(
        dialect.task(
          opening ?? { id: taskId, contextId, status: statusOf('working'), history: [] },
        ),
      );
      const { state, say, response, files = [] } = await move;
      const parts = [...(response ? [{ text: response }] : []), ...files].map(dialect.part);
      if (parts.length > 0)
        bus.publish(dialect.artifact({ taskId, contextId, artifact: { artifactId: 'a', parts } }));
      bus.publish(dialect.status({ taskId, contextId, status: statusOf(state, say) }));
      bus.finished();
    },
    async cancelTask(taskId, bus) {
      bus.publish(dialect.status({ taskId, status: statusOf('canceled') }));
      bus.finished();
    },
  };

  const url = await serve(async (request, response) => {
    requests.push({ path: request.url, token: request.headers.authorization });
    const send = (body: unknown) =>
      response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
    if (request.url === '/.well-known/agent-card.json') return send(card);
    if (request.url.startsWith('/files/')) return response.end('label bytes');
    const raw = await text(request);
    const own = [...jobs.values()].find(({ cue, taskIds }) =>
      [cue, ...taskIds].some((each) => raw.includes(each)),
    );
    if (own?.down) return response.writeHead(502).end();
    const body = JSON.parse(raw);
    own?.methods.push(body.method);
    const answer = await (own?.forgotten ? amnesiac : handler).handle(body, dialect.context());
    await own?.beforeAnswer?.();
    send(answer);
  });
  const card = {
    name: 'Courier',
    description: 'Ships parcels.',
    version: '1',
    capabilities: {},
    defaultInputModes: ['text/plain'],
    defaultOutputModes: ['text/plain'],
    skills: [],
    ...dialect.card(`${claims || url}/rpc`),
  };
  const [handler, amnesiac] = [1, 2].map(
    () =>
      new sdk.JsonRpcTransportHandler(
        new sdk.DefaultRequestHandler(card, new sdk.InMemoryTaskStore(), executor),
      ),
  );

  /** A piece of work, which a message with its `cue` starts. Each message gets the next move. */
  function job(...moves: (Move | Promise<Move>)[]) {
    const made = {
      cue: `job-${randomUUID()}`,
      moves,
      taskIds: [] as string[],
      heard: [] as string[],
      methods: [] as string[],
      down: false,
      forgotten: false,
      beforeAnswer: undefined as (() => Promise<unknown>) | undefined,
    };
    jobs.set(made.cue, made);
    return made;
  }
  return { url, job, requests };
}

/** Passes requests on. It keeps the answer to a `POST` back until `hold` resolves. */
export async function startProxy(target: string) {
  const proxy = { url: '', hold: Promise.resolve() as Promise<unknown> };
  proxy.url = await serve((request, response) =>
    passOn(request, response, target + request.url, () => request.method === 'POST' && proxy.hold),
  );
  return proxy;
}
