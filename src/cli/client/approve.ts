import { editableArgs } from '../../client/requests.js';
import { UserError } from '../../core/errors.js';
import type { JsonObject } from '../../core/json.js';
import { fieldsOf } from '../../core/plain-text.js';
import type { ApprovalRequest, Response } from '../../core/round.js';
import { listed } from '../../core/text.js';
import type { Exit } from './exit.js';
import { reply } from './reply.js';
import { findTarget, type ReplyOptions } from './target.js';

export async function approve(
  id: string,
  options: ReplyOptions & { edit?: JsonObject },
): Promise<Exit> {
  const { edit } = options;
  const target = await findTarget(
    id,
    options,
    ({ kind }) => kind === 'approval' || (kind === 'url' && !edit),
  );
  const { request } = target;
  if (request.kind !== 'approval') return reply(target, { action: 'accept' });
  return reply(target, edit ? edited(request, edit) : { action: 'approve' });
}

function edited(request: ApprovalRequest, changes: JsonObject): Response {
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
