/** What an entry is found and counted by. */

import { encodeName, rolesFor } from '../core/access.js';
import type { RequestOutcome } from '../core/api.js';
import { type AuditEntry, isForOverseers } from '../core/audit.js';
import { LIMITS } from '../core/limits.js';
import { MASK, type RoundRequest } from '../core/round.js';
import { looksSealed } from '../lib/keyring.js';
import type { Content } from './chain.js';
import type { EntryIndex } from './schema.js';

/** Fields that hold Holdpoint's own words, which every task would be found by. */
const NOT_TEXT = new Set(
  `salt at type id roundId key kind schema secrets decisions roles quorum expiresAt onTimeout
  role mediaType size action outcome state approval checkpoint route budgetOf`.split(/\s+/),
);

/** Below these, the names of fields are a user's or a model's words too. */
const FREE_FORM = new Set(['args', 'metadata', 'content', 'data']);

/** Letters that people type without their stroke or ligature, and that Unicode does not take apart. */
const PLAIN: Record<string, string> = { ø: 'o', ł: 'l', đ: 'd', æ: 'ae', œ: 'oe', ς: 'σ' };

export const ERASED_INDEX: EntryIndex = {
  actor: null,
  tool: null,
  restricted: 0,
  words: null,
  kind: null,
  roles: null,
  outcome: null,
};

/** With `sealed`, the index holds no text: only the ids, and the names of tools and roles. */
export function indexOf(content: Content, taskId: string, sealed: boolean): EntryIndex {
  const { entry } = content;
  if (entry.type === 'chain.resumed') return ERASED_INDEX;
  const about = 'request' in entry ? entry.request : undefined;
  const tool = toolOf(about ?? entry);
  // One that has risen is counted in the task that asked it.
  const request = about?.from ? undefined : about;
  const actor = entry.actor === 'holdpoint' ? [] : [entry.actor];
  // Every task's trail begins with one of these.
  const words = [
    ...(['task.started', 'task.erased', 'trail.lost'].includes(entry.type) ? [taskId] : []),
    ...(sealed ? [...actor, tool] : wordsIn({ ...content, entry: { ...entry, actor } })),
  ];
  return {
    actor: encodeName(entry.actor),
    tool: tool === undefined ? null : encodeName(tool.slice(0, LIMITS.idLength)),
    restricted: Number(isForOverseers(entry)),
    words: fold(words.join('\n').slice(0, LIMITS.searchedLength)),
    kind: request?.kind ?? null,
    roles: request ? rolesOf(request) : null,
    outcome: (request && outcomeOf(entry)) ?? null,
  };
}

/** Text as a search compares it: in lower case, with no accents, and with plain quotation marks. */
export function fold(text: string): string {
  return text
    .toWellFormed()
    .normalize('NFKD')
    .toLowerCase()
    .toUpperCase()
    .toLowerCase()
    .replace(/[\p{Mn}\p{Cf}]/gu, '')
    .replace(/\p{Cc}/gu, ' ')
    .replace(/[‘’]/g, "'")
    .replace(/[“”„]/g, '"')
    .replace(/[øłđæœς]/g, (letter) => PLAIN[letter] as string);
}

export function toolOf(about: object): string | undefined {
  return 'tool' in about && typeof about.tool === 'string' ? about.tool : undefined;
}

/** The roles that a request names. Every question is open to operators too, which says nothing. */
export function rolesOf(request: RoundRequest): string {
  return (request.roles ?? rolesFor(request).slice(0, 1)).map(encodeName).sort().join(' ');
}

function* wordsIn(value: unknown, freeForm = false): Generator<string> {
  if (typeof value === 'number') yield String(value);
  if (typeof value === 'string' && value !== MASK && !looksSealed(value)) yield value;
  if (typeof value !== 'object' || value === null) return;
  for (const [name, inner] of Object.entries(value)) {
    if (freeForm && !Array.isArray(value)) yield name;
    if (freeForm || !NOT_TEXT.has(name)) yield* wordsIn(inner, freeForm || FREE_FORM.has(name));
  }
}

/** How the entry closed its request, if it did. An approval short of its quorum does not. */
export function outcomeOf(entry: AuditEntry): RequestOutcome | undefined {
  if (entry.type === 'input.expired') return 'expired';
  if (entry.type === 'input.withdrawn') return 'withdrawn';
  if (entry.type !== 'input.answered') return undefined;
  const { request, response } = entry;
  switch (response.action) {
    case 'approve': {
      const { quorum = 1, approvedBy = [] } = request.kind === 'approval' ? request : {};
      return approvedBy.length + 1 >= quorum ? 'approved' : undefined;
    }
    case 'edit':
      return 'edited';
    case 'respond':
    case 'accept':
      return 'answered';
    default:
      return 'rejected';
  }
}
