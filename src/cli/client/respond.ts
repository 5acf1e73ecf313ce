import { editableArgs, responseTo } from '../../client/requests.js';
import { onTerminal } from '../../client/terminal/input.js';
import { UserError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { fieldsOf } from '../../core/plain-text.js';
import type { ApprovalRequest, RoundRequest, RoundResponse } from '../../core/round.js';
import { listed } from '../../core/text.js';
import { textOf } from './connection.js';
import type { Exit } from './exit.js';
import { askHere, reply } from './reply.js';
import { findTarget, type ReplyOptions } from './target.js';

export async function answer(
  id: string,
  words: string[],
  options: ReplyOptions & { decline?: boolean },
): Promise<Exit> {
  if (options.decline) {
    if (words.length > 0) throw new UserError('Give an answer or --decline, not both.');
    const target = await findTarget(id, options, ({ kind }) => kind !== 'approval');
    return reply(target, { action: 'decline' });
  }
  if (words.length === 0) {
    if (onTerminal() && !options.json) return askHere(await findTarget(id, options, () => true));
    throw new UserError(
      'There is no terminal to ask on. Give the answer, or - to read it from stdin.',
    );
  }

  const text = await textOf(words);
  if (!text.trim()) throw new UserError('The answer is empty. To give none, use --decline.');
  // Text for an approval stands in for the tool's result, which must be meant: it is never a yes.
  const fits = (request: RoundRequest): boolean =>
    request.kind !== 'approval' ||
    (options.key !== undefined && request.decisions.includes('respond'));
  const target = await findTarget(id, options, fits);
  const { request } = target;
  return reply(
    target,
    request.kind === 'approval' ? { action: 'respond', text } : responseTo(request, text),
  );
}

export async function approve(
  id: string,
  options: ReplyOptions & { edit?: JsonObject; note?: string; always?: boolean },
): Promise<Exit> {
  const { edit, always } = options;
  const text = options.note?.trim();
  const target = await findTarget(
    id,
    options,
    ({ kind }) => kind === 'approval' || (kind === 'url' && !edit && !text && !always),
  );
  const { request } = target;
  if (request.kind !== 'approval') return reply(target, { action: 'accept' });
  if (always && !request.standing) {
    throw new UserError(
      `"${request.key}" takes no standing approval. Approve it without --always.`,
    );
  }
  return reply(
    target,
    edit
      ? edited(request, edit)
      : { action: 'approve', ...(text && { text }), ...(always && { always }) },
  );
}

function edited(request: ApprovalRequest, changes: JsonObject): RoundResponse {
  const args = editableArgs(request);
  const names = [
    ...new Set([...fieldsOf(request.schema).map(([name]) => name), ...Object.keys(args)]),
  ];
  // A schema may drop a mistyped name in silence, and the call would then run unchanged.
  const unknown = Object.keys(changes).filter((name) => !names.includes(name));
  if (unknown.length === 0) return { action: 'edit', args: { ...args, ...changes } };
  throw new UserError(
    `--edit cannot change ${listed(unknown, 'or')}. It can change ${listed(names, 'and') || 'nothing in this call'}.`,
  );
}

export async function reject(id: string, words: string[], options: ReplyOptions): Promise<Exit> {
  const text = (await textOf(words)).trim();
  const target = await findTarget(id, options, ({ kind }) => kind === 'approval' || kind === 'url');
  if (target.request.kind === 'url') return reply(target, { action: 'decline' });
  return reply(target, { action: 'reject', ...(text && { text }) });
}
