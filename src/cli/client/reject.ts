import { textOf } from './desk.js';
import type { Exit } from './exit.js';
import { reply } from './reply.js';
import { findTarget, type ReplyOptions } from './target.js';

export async function reject(id: string, words: string[], options: ReplyOptions): Promise<Exit> {
  const text = (await textOf(words)).trim();
  const target = await findTarget(id, options, ({ kind }) => kind === 'approval' || kind === 'url');
  if (target.request.kind === 'url') return reply(target, { action: 'decline' });
  return reply(target, { action: 'reject', ...(text && { text }) });
}
