/** The requests of agents that run elsewhere: starting one, reading its answers, and noting what came of them. */

import { holderOf } from '../agents/people.js';
import type { NewOutcome, NewRequests, OutsideRequest } from '../core/api.js';
import { actedBy, type Caller, credentialOf, REQUESTER_ROLE } from '../core/caller.js';
import { messageOf } from '../core/errors.js';
import type { FileRef } from '../core/files.js';
import { isObject, type Json, jsonBytes } from '../core/json.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import type { Note } from '../core/notes.js';
import type { OutsideResponse, OutsideResponses } from '../core/outside.js';
import type { Draft, Preview } from '../core/round.js';
import type { Status, Task } from '../core/task.js';
import { listed, oneLine } from '../core/text.js';
import { checkSchema, secretFieldsOf } from '../lib/json-schema.js';
import type { Keyring } from '../lib/keyring.js';
import { TaskError } from './errors.js';
import { type FileStore, uploadedParts } from './files.js';
import { countOf } from './history/log.js';
import { readHistory, untilNoted, writeNote } from './history/task-history.js';
import { hashId } from './ids.js';
import type { Receipt } from './receipt.js';
import { launchTask, type StartDeps } from './start.js';
import type { TaskStore } from './store.js';

const MAX_QUOTED_ARGS = 200;

/** Starts the task that the caller's key names, or finds it. */
export async function startRequests(
  deps: StartDeps & { files: FileStore },
  { agent: _, webhook, waitSecs: __, ...content }: NewRequests,
  caller: Caller,
): Promise<Receipt> {
  const { config, pushConfigs } = deps;
  const { idempotencyKey, metadata = {}, timeoutSecs, conversation } = content;
  const mayAsk = rolesToAsk(config.network, caller);
  const taskId = hashId('tsk', [config.name, 'request', caller.id, idempotencyKey]);
  const digest = hashId('sum', content);

  // An upload is kept for a day, and a repeat may come later than that.
  const known = content.files?.length && (await deps.store.find(taskId, caller).catch(() => {}));
  const attached = known ? [] : await uploadedParts(deps.files, content.files ?? [], caller);
  const files = known
    ? (known.task.files ?? [])
    : attached.flatMap((p) => ('file' in p ? p.file : []));
  const requests = content.requests.map((request) =>
    draftOf({ timeoutSecs, ...request }, mayAsk, files),
  );
  if (jsonBytes(requests) > LIMITS.roundBytes) {
    throw invalid(`The requests are limited to ${formatBytes(LIMITS.roundBytes)} together.`);
  }

  const title = content.title ?? (requests[0] as Draft).prompt;
  const receipt = await launchTask(
    deps,
    {
      taskId,
      contextId: content.contextId ?? hashId('ctx', taskId),
      caller,
      metadata,
      outside: 'request',
      messageId: idempotencyKey,
      parts: [{ text: title }, ...attached],
      work: { requests, conversation, digest },
      push: webhook && (await pushConfigs.seal(taskId, webhook, caller)),
    },
    caller,
  );
  if (!receipt.repeat) return receipt;
  const { work } = receipt.follower.log.input ?? {};
  if (!work || !('digest' in work) || work.digest !== digest) {
    throw new TaskError(
      'closed',
      `That idempotencyKey names ${taskId}, which asks something else. Send the same content again, or use a new key.`,
    );
  }
  if (webhook) await pushConfigs.attach(taskId, webhook, caller);
  return receipt;
}

/** The roles that the caller may ask. It throws if there are none. */
export function rolesToAsk(
  { authentication }: StartDeps['config']['network'],
  caller: Caller,
): string[] {
  if (!authentication) {
    throw new TaskError(
      'forbidden',
      'Outside requests need network.authentication, or an agent could approve its own. Add a credential there with may_ask.',
    );
  }
  const name = credentialOf(caller);
  const { mayAsk } = authentication.credentials.find((each) => holderOf(each).id === name) ?? {};
  if (mayAsk) return mayAsk;
  throw new TaskError(
    'forbidden',
    `Outside requests need a credential with may_ask, which ${name} does not have.`,
  );
}

function draftOf(request: OutsideRequest, mayAsk: string[], files: FileRef[]): Draft {
  const { key, roles = mayAsk } = request;
  const mayRelay = (role: string): boolean =>
    role === REQUESTER_ROLE && request.kind !== 'approval';
  const foreign = roles.filter((role) => !mayAsk.includes(role) && !mayRelay(role));
  if (foreign.length > 0) {
    throw new TaskError(
      'forbidden',
      `"${key}" is for ${oneLine(listed(foreign, 'and'), 200)}, but this credential may ask only ${listed(mayAsk, 'and')}.`,
    );
  }
  if ('schema' in request) requireUsable(request);
  switch (request.kind) {
    case 'url':
      return { ...request, roles };
    case 'question':
      return { ...request, roles, preview: previewOf(request, files) };
    case 'form': {
      const secrets = secretFieldsOf(request.schema);
      return { ...request, roles, ...(secrets.length > 0 && { secrets }) };
    }
    case 'approval': {
      const { tool, args = {}, decisions = ['approve', 'edit', 'reject'], quorum = 1 } = request;
      if (quorum > 1 && !decisions.includes('approve')) {
        throw invalid(`"${key}" has a quorum, which only the decision approve can meet.`);
      }
      const json = JSON.stringify(args);
      const shown = json.length <= MAX_QUOTED_ARGS ? json : 'the arguments shown';
      return {
        prompt: `Run ${tool}${json === '{}' ? '' : ` with ${shown}`}?`,
        schema: { type: 'object' },
        onApprove: `The outside agent is told that it may run ${tool}.`,
        onReject: `The outside agent is told not to run ${tool}.`,
        ...request,
        args,
        decisions: [...new Set(decisions)],
        roles,
        quorum,
        preview: previewOf(request, files),
      };
    }
  }
}

function requireUsable({ key, schema = {} }: { key: string; schema?: object }): void {
  try {
    checkSchema({ ...schema }, {});
  } catch (error) {
    throw invalid(`The schema of "${key}" is broken: ${oneLine(messageOf(error), 200)}`);
  }
}

function previewOf(
  { key, preview }: Extract<OutsideRequest, { kind: 'question' | 'approval' }>,
  files: FileRef[],
): Preview | undefined {
  if (typeof preview === 'string') return { mediaType: 'text/plain', text: preview };
  if (!preview || !('file' in preview)) return preview && { mediaType: 'text/plain', ...preview };
  const file = files.find(({ id, name }) => preview.file === id || preview.file === name);
  if (file) return { mediaType: 'text/plain', text: file.name, file };
  throw invalid(`The preview of "${key}" names a file that is not among the request's files.`);
}

function invalid(message: string): TaskError {
  return new TaskError('invalid', message);
}

/** The answers of an outside request that has completed. */
export function responsesIn({ outside, status }: Task): OutsideResponses | undefined {
  if (outside !== 'request' || status.state !== 'completed') return undefined;
  const { data } = status.response as { data: Json };
  return isObject(data) ? (data.responses as unknown as OutsideResponses) : undefined;
}

/** The task's status as `reader` may read it: with its secret answers opened only for whoever asked. */
export function statusFor(reader: Caller, task: Task, keyring: Keyring): Status {
  const responses = reader.id === task.caller.id && responsesIn(task);
  if (!responses) return task.status;
  const open = ({ secrets = [], ...response }: OutsideResponse): OutsideResponse => {
    if (response.action !== 'accept' || !response.content) return response;
    const fields = Object.entries(response.content).map(([name, value]) => [
      name,
      secrets.includes(name) ? keyring.open(String(value), task.taskId) : value,
    ]);
    return { ...response, content: Object.fromEntries(fields) };
  };
  const opened = Object.entries(responses).map(([key, response]) => [key, open(response)]);
  const data = { responses: Object.fromEntries(opened) };
  return { state: 'completed', at: task.status.at, response: { data } };
}

/** Notes what the caller says that it did about one of its requests. Nothing can check that. */
export async function reportOutcome(
  store: TaskStore,
  taskId: string,
  { key, outcome, idempotencyKey }: NewOutcome,
  caller: Caller,
): Promise<{ task: Task; repeat?: boolean }> {
  const history = await readHistory(store, taskId, caller);
  const { task, log, notes } = history;
  const { work } = log.input ?? {};
  if (!work || !('requests' in work)) {
    throw invalid('Only an outside request takes outcomes. Holdpoint knows those of this task.');
  }
  if (caller.id !== task.caller.id) {
    throw new TaskError('forbidden', 'Only whoever asked may report what came of it.');
  }
  const request = work.requests.find((each) => each.key === key);
  if (!request) {
    const keys = work.requests.map((each) => `"${each.key}"`);
    throw invalid(`The task has no request "${oneLine(key, 80)}". Name ${listed(keys, 'or')}.`);
  }
  const id = hashId('out', [taskId, key, outcome, idempotencyKey]);
  if (notes.has(id)) return { task, repeat: true };
  if (countOf(notes, 'outcome.reported') >= LIMITS.taskMessages) {
    throw invalid(`A task takes ${LIMITS.taskMessages} outcomes at most.`);
  }
  const tool = 'tool' in request ? request.tool : undefined;
  const at = new Date().toISOString();
  const note: Note = { id, type: 'outcome.reported', at, key, tool, outcome, ...actedBy(caller) };
  await writeNote(store, history, note);
  await untilNoted(store, taskId, note);
  return { task };
}
