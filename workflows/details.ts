/** A task's current details in the Temporal UI, which renders them as Markdown. */

import type { Answer } from '../src/core/judge.js';
import { requestText } from '../src/core/plain-text.js';
import type { Round } from '../src/core/round.js';
import { markdownBlock, markdownLine } from '../src/core/text.js';

const ANSWERS_SHOWN = 20;

/** What the task waits for, if anything, and then the latest of the `answered` lines. */
export function details(round: Round | undefined, answered: string[]): string {
  const requests = round?.requests ?? [];
  const sections = requests.map(
    (request) => `**Waiting on this ${request.kind}:**\n\n${markdownBlock(requestText(request))}`,
  );
  if (requests.some(({ kind }) => kind === 'question')) {
    sections.push('To answer the first question, send the signal `reply` with a JSON string.');
  }
  if (answered.length > 0)
    sections.push('**Answered:**', answered.slice(-ANSWERS_SHOWN).join('\n'));
  return sections.join('\n\n');
}

/** A form's content is left out, since it may hold a sealed secret. */
export function answerLine({ request, response }: Answer, actor: string): string {
  const answer = response.action === 'respond' ? markdownLine(response.text, 300) : response.action;
  return `- ${markdownLine(request.prompt, 300)} → ${answer}, by ${markdownLine(actor, 80)}`;
}
