/** The operator API, one function a route. It needs only `fetch`, so it also runs in a browser. */

import { EventSourceParserStream } from 'eventsource-parser/stream';
import type {
  Acknowledgement,
  AgentList,
  ApiError,
  AuditPage,
  AuditQuery,
  ChangeEvent,
  CommentAcknowledgement,
  Erasure,
  Insights,
  InsightsQuery,
  NewComment,
  NewErasure,
  NewMessage,
  NewOutcome,
  NewReply,
  NewRequests,
  NewScheduledRun,
  NewTask,
  PeopleList,
  RequestsAcknowledgement,
  ScheduleList,
  Session,
  SteeringAcknowledgement,
  TaskDetail,
  TaskEvent,
  TaskQuery,
  TaskTree,
  TranscriptPage,
} from '../core/api.js';
import { messageOf } from '../core/errors.js';
import type { FileRef } from '../core/files.js';
import type { TaskPage } from '../core/task.js';
import { HoldpointError } from './errors.js';

export { type ErrorCode, HoldpointError } from './errors.js';

export interface ApiOptions {
  /** The agent's address, without `/api`. In a page that the agent serves, it may be empty. */
  url: string;
  /** Read anew for each request. */
  headers?: Record<string, string>;
}

export interface CallOptions {
  /** Aborting it ends the call or the stream, which then throws the signal's reason. */
  signal?: AbortSignal;
}

export interface NewFile {
  name: string;
  /** By default that of the name's ending. */
  mediaType?: string;
  /** Text is stored as UTF-8. */
  bytes: Uint8Array | ArrayBuffer | Blob | string;
}

/** A function makes one attempt, and fails with a `HoldpointError`. A stream does not reconnect. */
export interface Api {
  session(options?: CallOptions): Promise<Session>;
  agents(options?: CallOptions): Promise<AgentList>;
  listTasks(query?: TaskQuery, options?: CallOptions): Promise<TaskPage>;
  startTask(task: NewTask, options?: CallOptions): Promise<Acknowledgement>;
  /** The same caller may start tasks with the file for a day. */
  upload(file: NewFile, options?: CallOptions): Promise<FileRef>;
  download(id: string, fileId: string, options?: CallOptions): Promise<ArrayBuffer>;
  ask(requests: NewRequests, options?: CallOptions): Promise<RequestsAcknowledgement>;
  report(id: string, outcome: NewOutcome, options?: CallOptions): Promise<Acknowledgement>;
  getTask(id: string, options?: CallOptions): Promise<TaskDetail>;
  transcript(id: string, from?: number, options?: CallOptions): Promise<TranscriptPage>;
  reply(id: string, reply: NewReply, options?: CallOptions): Promise<Acknowledgement>;
  cancel(id: string, options?: CallOptions): Promise<Acknowledgement>;
  /** `null` takes the assignment away. */
  assign(id: string, assignee: string | null, options?: CallOptions): Promise<Acknowledgement>;
  people(id: string, options?: CallOptions): Promise<PeopleList>;
  tree(id: string, options?: CallOptions): Promise<TaskTree>;
  comment(id: string, comment: NewComment, options?: CallOptions): Promise<CommentAcknowledgement>;
  steer(id: string, message: NewMessage, options?: CallOptions): Promise<SteeringAcknowledgement>;
  revoke(id: string, tool: string, options?: CallOptions): Promise<Acknowledgement>;
  /** The acknowledgement has the new task. */
  retry(id: string, options?: CallOptions): Promise<Acknowledgement>;
  schedules(query?: { agent?: string }, options?: CallOptions): Promise<ScheduleList>;
  runSchedule(name: string, run: NewScheduledRun, options?: CallOptions): Promise<Acknowledgement>;
  audit(query?: AuditQuery, options?: CallOptions): Promise<AuditPage>;
  insights(query?: InsightsQuery, options?: CallOptions): Promise<Insights>;
  erase(erasure: NewErasure, options?: CallOptions): Promise<Erasure>;
  /** The record as JSON Lines. */
  export(
    span: Pick<AuditQuery, 'from' | 'to'>,
    options?: CallOptions,
  ): Promise<ReadableStream<Uint8Array>>;
  /** Ends when the task does, and also when the gateway shuts down. */
  taskEvents(id: string, options?: CallOptions): AsyncGenerator<TaskEvent>;
  changes(options?: CallOptions): AsyncGenerator<ChangeEvent>;
}

interface Call extends CallOptions {
  /** By default a POST if there is a body, and otherwise a GET. */
  method?: 'DELETE';
  path: string;
  query?: object;
  /** Sent as JSON, unless it is a `Blob`. */
  body?: object;
}

/** What a download accepts, whose type is its file's. */
const ANY_FILE = '*/*';

export function createApi(api: ApiOptions): Api {
  const task = (id: string, rest = ''): string => `/tasks/${encodeURIComponent(id)}${rest}`;
  return {
    session: (options) => json(api, { path: '/session', ...options }),
    agents: (options) => json(api, { path: '/agents', ...options }),
    listTasks: (query, options) => json(api, { path: '/tasks', query, ...options }),
    startTask: (body, options) => json(api, { path: '/tasks', body, ...options }),
    upload: ({ name, mediaType, bytes }, options) =>
      json(api, {
        path: '/files',
        query: { name, mediaType },
        body: new Blob([bytes as Blob]),
        ...options,
      }),
    download: (id, fileId, options) =>
      file(api, { path: task(id, `/files/${encodeURIComponent(fileId)}`), ...options }),
    ask: (body, options) => json(api, { path: '/requests', body, ...options }),
    report: (id, body, options) => json(api, { path: task(id, '/outcomes'), body, ...options }),
    getTask: (id, options) => json(api, { path: task(id), ...options }),
    transcript: (id, from, options) =>
      json(api, { path: task(id, '/transcript'), query: { from }, ...options }),
    reply: (id, body, options) => json(api, { path: task(id, '/replies'), body, ...options }),
    cancel: (id, options) => json(api, { path: task(id, '/cancel'), body: {}, ...options }),
    assign: (id, assignee, options) =>
      json(api, { path: task(id, '/assignee'), body: { assignee }, ...options }),
    tree: (id, options) => json(api, { path: task(id, '/tree'), ...options }),
    people: (id, options) => json(api, { path: task(id, '/people'), ...options }),
    comment: (id, body, options) => json(api, { path: task(id, '/comments'), body, ...options }),
    steer: (id, body, options) => json(api, { path: task(id, '/messages'), body, ...options }),
    revoke: (id, tool, options) =>
      json(api, {
        method: 'DELETE',
        path: task(id, `/grants/${encodeURIComponent(tool)}`),
        ...options,
      }),
    retry: (id, options) => json(api, { path: task(id, '/retry'), body: {}, ...options }),
    schedules: (query, options) => json(api, { path: '/schedules', query, ...options }),
    runSchedule: (name, body, options) =>
      json(api, { path: `/schedules/${encodeURIComponent(name)}/runs`, body, ...options }),
    audit: (query, options) => json(api, { path: '/audit', query, ...options }),
    insights: (query, options) => json(api, { path: '/insights', query, ...options }),
    erase: (body, options) => json(api, { path: '/erasures', body, ...options }),
    export: (query, options) =>
      bytes(api, { path: '/export', query, ...options }, 'application/x-ndjson'),
    taskEvents: (id, options) => events(api, { path: task(id, '/events'), ...options }),
    changes: (options) => events(api, { path: '/changes', ...options }),
  };
}

async function json<T>(api: ApiOptions, call: Call): Promise<T> {
  const response = await send(api, call, 'application/json');
  return JSON.parse(await response.text().catch(lost(api, call)));
}

async function file(api: ApiOptions, call: Call): Promise<ArrayBuffer> {
  return (await send(api, call, ANY_FILE)).arrayBuffer().catch(lost(api, call));
}

async function bytes(
  api: ApiOptions,
  call: Call,
  accept: string,
): Promise<ReadableStream<Uint8Array>> {
  return (await send(api, call, accept)).body as ReadableStream<Uint8Array>;
}

async function* events<T>(api: ApiOptions, call: Call): AsyncGenerator<T> {
  const { body } = await send(api, call, 'text/event-stream');
  if (!body) return;
  // Safari cannot iterate over a stream.
  const reader = body
    .pipeThrough(new TextDecoderStream())
    .pipeThrough(new EventSourceParserStream())
    .getReader();
  try {
    for (;;) {
      const { value: frame } = await reader.read().catch(lost(api, call));
      if (!frame) return;
      const data = JSON.parse(frame.data);
      if (frame.event === 'failure') throw refusal(data, 0);
      yield data;
    }
  } finally {
    await reader.cancel().catch(() => {});
  }
}

async function send(api: ApiOptions, call: Call, accept: string): Promise<Response> {
  const { path, query = {}, body, signal } = call;
  const given = Object.entries(query).filter(([, value]) => value !== undefined);
  const search = given.length > 0 ? `?${new URLSearchParams(given)}` : '';
  const type = body instanceof Blob ? 'application/octet-stream' : 'application/json';
  const response = await fetch(`${api.url.replace(/\/+$/, '')}/api${path}${search}`, {
    method: call.method ?? (body ? 'POST' : 'GET'),
    headers: { ...api.headers, accept, ...(body && { 'content-type': type }) },
    body: body instanceof Blob ? body : JSON.stringify(body),
    // Following a redirect would turn a POST into a GET, and a lost reply into a success.
    redirect: 'manual',
    signal,
  }).catch(lost(api, call));

  const { ok, status, headers } = response;
  const isAsAsked =
    accept === ANY_FILE
      ? headers.has('content-disposition')
      : headers.get('content-type')?.startsWith(accept);
  if (ok && isAsAsked) return response;
  const failure = (await response.json().catch(() => undefined)) as Partial<ApiError> | undefined;
  if (failure?.error?.code) throw refusal(failure as ApiError, status);
  const message = `${nameOf(api)} answered HTTP ${status}, and not as a Holdpoint agent does. Check the address.`;
  throw new HoldpointError('bad-response', status, message);
}

function refusal({ error }: ApiError, status: number): HoldpointError {
  return new HoldpointError(error.code, status, error.message);
}

function lost(api: ApiOptions, { signal }: Call): (error: unknown) => never {
  return (error) => {
    signal?.throwIfAborted();
    const { cause } = error as { cause?: { code?: string; message?: string } };
    const why = cause?.message || cause?.code || messageOf(error);
    const message = `Cannot reach ${nameOf(api)} (${why}).`;
    throw new HoldpointError('unreachable', 0, message, { cause: error });
  };
}

function nameOf({ url }: ApiOptions): string {
  return url || 'the agent';
}
