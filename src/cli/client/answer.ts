import { responseTo } from '../../client/requests.js';
import { onTerminal } from '../../client/terminal/input.js';
import { UserError } from '../../core/errors.js';
import type { Request } from '../../core/round.js';
import { textOf } from './desk.js';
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
  const fits = (request: Request): boolean =>
    request.kind !== 'approval' ||
    (options.key !== undefined && request.decisions.includes('respond'));
  const target = await findTarget(id, options, fits);
  const { request } = target;
  return reply(
    target,
    request.kind === 'approval' ? { action: 'respond', text } : responseTo(request, text),
  );
}
