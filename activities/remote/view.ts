/** What a remote agent's task means to ours. All of it is a stranger's word: checked, cut, and cleared of secrets. */

import { type Message, type Part, type Task, TaskState } from '@a2a-js/sdk';
import { z } from 'zod';
import { REQUESTER_ROLE } from '../../src/core/caller.js';
import { messageOf } from '../../src/core/errors.js';
import { nameFor } from '../../src/core/files.js';
import type { Json } from '../../src/core/json.js';
import { LIMITS } from '../../src/core/limits.js';
import type { RemotePause, RemoteView } from '../../src/core/remote.js';
import type { Outcome, TaskResponse } from '../../src/core/task.js';
import { oneLine } from '../../src/core/text.js';
import { hashId } from '../../src/tasks/ids.js';
import type { Attachments } from '../tools/files.js';
import { pauseOf, type Vault } from '../tools/pause.js';
import { resultOf } from '../tools/result.js';
import { type Connection, NoAnswer } from './client.js';

const LABEL_LENGTH = 200;
const CAUSE_LENGTH = 1000;
const PROMPT_LENGTH = 16_000;

const FAILURES: Partial<Record<TaskState, 'failed' | 'canceled' | 'rejected'>> = {
  [TaskState.TASK_STATE_FAILED]: 'failed',
  [TaskState.TASK_STATE_CANCELED]: 'canceled',
  [TaskState.TASK_STATE_REJECTED]: 'rejected',
};

const PAUSES = [TaskState.TASK_STATE_INPUT_REQUIRED, TaskState.TASK_STATE_AUTH_REQUIRED];

const RemoteRound = z.object({
  roundId: z.string().max(LIMITS.idLength),
  requests: z.array(
    z.looseObject({
      key: z.string(),
      kind: z.string(),
      roles: z.array(z.string()).optional(),
      expiresAt: z.iso.datetime().optional(),
      onTimeout: z.enum(['fail', 'continue']).optional(),
    }),
  ),
});

export interface Reader {
  name: string;
  connection: Connection;
  vault: Vault;
  attachments: Attachments;
  /** The private hosts that its files may be at. */
  allow: string[];
}

export async function viewOf(result: Task | Message, reader: Reader): Promise<RemoteView> {
  if ('messageId' in result) {
    return completed(result.parts, reader).catch((error) => {
      // However the download of a file failed, the agent has acted on what it was sent.
      throw error instanceof NoAnswer ? new NoAnswer(error.message, true) : error;
    });
  }
  const { id, contextId, status, artifacts = [] } = result;
  const { state = TaskState.TASK_STATE_UNSPECIFIED, message } = status ?? {};
  const task = { id, contextId };
  const hasUsableId = id && id.length + contextId.length <= 4 * LIMITS.idLength;
  if (state === TaskState.TASK_STATE_COMPLETED) {
    const parts = artifacts.flatMap((artifact) =>
      artifact.parts.map((part) => ({ ...part, filename: part.filename || artifact.name })),
    );
    const closing = parts.some(isWords) ? [] : (message?.parts ?? []);
    return completed([...closing, ...parts], reader).catch((error): RemoteView => {
      if (!(error instanceof NoAnswer)) throw error;
      if (!hasUsableId) throw new NoAnswer(error.message, true);
      // The next look fetches the files again.
      const label = `${reader.name} has finished, but its files cannot be reached: ${error.message}`;
      return { type: 'live', task, label };
    });
  }
  const said = reader.vault.secrets.redactText(textIn(message?.parts));
  const failure = FAILURES[state];
  if (failure)
    return ended({ state: failure, message: oneLine(said, CAUSE_LENGTH) || 'it gave no reason' });
  if (!hasUsableId) return ended({ state: 'failed', message: 'it gave its task no usable id' });

  if (!PAUSES.includes(state)) {
    const label = oneLine(`${reader.name} is working${said && `: “${said}”`}`, LABEL_LENGTH);
    return { type: 'live', task, label };
  }
  try {
    const pause = pauseIn(result, reader);
    const label = pause
      ? `${reader.name} is working`
      : `${reader.name} waits for its own approvers`;
    return { type: 'live', task, pause, label };
  } catch (error) {
    const cause = oneLine(messageOf(error), CAUSE_LENGTH);
    return ended({
      state: 'failed',
      message: `it asked something that no one can be asked: ${cause}`,
    });
  }
}

/** What our people are to be asked, if anything. Throws, saying why, if that is unfit. */
function pauseIn({ status }: Task, { connection, vault }: Reader): RemotePause | undefined {
  if (!status || !PAUSES.includes(status.state)) return undefined;
  const parts = status.message?.parts ?? [];
  const [round] = parts.flatMap(({ content }) => RemoteRound.safeParse(content?.value).data ?? []);
  if (!round || !connection.isHoldpoint) {
    const prompt = textIn(parts).trim() || 'It needs input, and did not say what.';
    const question = { kind: 'question', prompt: prompt.slice(0, PROMPT_LENGTH).toWellFormed() };
    const id = hashId('pause', [status.timestamp, status.message?.messageId, prompt]);
    return { id, requests: pauseOf({ requests: { question } }, vault).requests };
  }

  // What is meant for its own people stays with them, even if our token could answer it.
  const ours = round.requests.filter(
    ({ kind, roles }) => kind !== 'approval' && (roles?.includes(REQUESTER_ROLE) ?? true),
  );
  if (ours.length === 0) return undefined;
  const asked = ours.map(({ key, kind, prompt, options, schema, url }) => [
    key,
    { kind, prompt, ...(kind === 'form' ? { schema } : kind === 'url' ? { url } : { options }) },
  ]);
  const requests = pauseOf({ requests: Object.fromEntries(asked) }, vault).requests.map((draft) => {
    const { expiresAt, onTimeout } = ours.find(({ key }) => key === draft.key) ?? {};
    if (!expiresAt) return draft;
    const timeoutSecs = Math.max(1, Math.ceil((Date.parse(expiresAt) - Date.now()) / 1000));
    return { ...draft, timeoutSecs, onTimeout };
  });
  const { roundId } = round;
  return { id: hashId('pause', [roundId, ours.map(({ key }) => key)]), roundId, requests };
}

export function ended(outcome: Outcome): RemoteView {
  return { type: 'ended', outcome, files: [] };
}

async function completed(parts: Part[], reader: Reader): Promise<RemoteView> {
  const problems: string[] = [];
  for (const part of parts) {
    await keepFile(part, reader).catch((error) => {
      if (error instanceof NoAnswer) throw error;
      const where = part.content?.$case === 'url' ? ` at ${part.content.value}` : '';
      problems.push(`[Its file "${part.filename}"${where} was not kept: ${messageOf(error)}]`);
    });
  }
  const [only, ...others] = parts.filter(isWords);
  const isData = only?.content?.$case === 'data' && others.length + problems.length === 0;
  const given = isData ? only.content?.value : [textIn(parts), ...problems].join('\n').trim();
  const { output } = resultOf(
    { output: given === '' ? `${reader.name} finished, and said nothing.` : given },
    { secrets: reader.vault.secrets, maxBytes: LIMITS.resultBytes },
  );
  const response: TaskResponse =
    typeof output === 'string' ? { text: output } : { data: output as Json };
  const files = await reader.attachments.stored();
  return { type: 'ended', outcome: { state: 'completed', response }, files };
}

async function keepFile({ content, filename, mediaType }: Part, reader: Reader): Promise<void> {
  if (content?.$case !== 'raw' && content?.$case !== 'url') return;
  const attach = (bytes: Uint8Array | ArrayBuffer, type: string): Promise<unknown> => {
    const name = (filename || nameFor('file', type)).slice(-LIMITS.fileNameLength).toWellFormed();
    return reader.attachments.attach({ name, mediaType: type, bytes });
  };
  if (content.$case === 'raw') {
    await attach(content.value, mediaType);
    return;
  }
  const response = await reader.connection.download(content.value, reader.allow);
  if (!response.ok) throw new Error(`its address answered HTTP ${response.status}`);
  await attach(
    await response.arrayBuffer(),
    mediaType || (response.headers.get('content-type') ?? ''),
  );
}

function isWords({ content }: Part): boolean {
  return content?.$case === 'text' || content?.$case === 'data';
}

function textIn(parts: Part[] = []): string {
  return parts
    .filter(isWords)
    .map(({ content }) =>
      content?.$case === 'text' ? content.value : JSON.stringify(content?.value),
    )
    .join('\n');
}
