/** The audit trail for people, and for their spreadsheets. */

import { PLACES } from './access.js';
import { type AuditEntry, RUNTIME_ACTOR } from './audit.js';
import { displayActor, namesIn } from './caller.js';
import type { RoundRequest, RoundResponse, Settlement } from './round.js';
import type { CallFate } from './snapshot.js';
import { listed, oneLine } from './text.js';

const QUOTE_LENGTH = 120;

const FATES: Record<CallFate, string> = {
  succeeded: 'ran and succeeded',
  failed: 'ran and failed',
  unknown: 'was cut off, and may or may not have taken effect',
  'not-run': 'did not run',
};

const GRANT_ENDS = {
  'gate-changed': 'the tool or its gate has changed',
  'outcome-unknown': "a call's outcome is unknown",
};

type Names = ReturnType<typeof namesIn>;

/**
 * One sentence, which quotes only the start of a long text. It is plain text, not markup. `nameOf`
 * names those whom the entry gives by id alone, such as a call's approvers.
 */
export function describeEntry(entry: AuditEntry, nameOf: Names = namesIn([entry])): string {
  return withOneStop(sentenceOf(entry, nameOf));
}

/** A quotation that ends a sentence of its own ends this one too. */
export function withOneStop(sentence: string): string {
  return sentence.replace(/([.?!]”)\.$/, '$1');
}

function sentenceOf(entry: AuditEntry, nameOf: Names): string {
  const who = displayActor(entry);
  const approvers = ({ by }: Settlement): string => listed(by.map(nameOf), 'and');
  switch (entry.type) {
    case 'task.started':
      if (entry.parentId) return `The task was delegated by ${entry.parentId}, for ${who}.`;
      return `${who} started the task${entry.retryOf ? `, as a retry of ${entry.retryOf}` : ''}.`;
    case 'task.delegated':
      return `The agent delegated to ${entry.to}, as ${entry.subTaskId}.`;
    case 'task.retried':
      return `${who} retried the task, as ${entry.retryId}.`;
    case 'task.steered':
      return `${who} told the agent ${quote(entry.text)}${entry.running ? `, when ${entry.running} had already begun` : ''}.`;
    case 'task.ended':
      return describeEnd(entry);
    case 'task.assigned':
      if (entry.assignee === entry.actor) return `${who} assigned the task to themselves.`;
      return `${who} ${entry.assignee ? `assigned the task to ${nameOf(entry.assignee)}` : 'unassigned the task'}.`;
    case 'task.erased':
      return entry.reason
        ? "The task's content was dropped, for its age."
        : `${who} erased the task's content.`;
    case 'task.reset':
      return 'The task was reset in Temporal, to an earlier point of its history.';
    case 'trail.lost':
      return "Temporal dropped an earlier part of the task's history before it was copied.";
    case 'task.reopened':
      return `A hook reopened the task with ${quote(entry.feedback)}.`;
    case 'context.compacted':
      return `A summary replaced the conversation up to turn ${entry.turns} in what the model is sent.`;
    case 'input.requested':
      return describeRequest(entry.request);
    case 'input.escalated':
      return `${quote(entry.request.prompt)} was escalated to ${listed(entry.roles, 'and')}.`;
    case 'input.expired':
      return `No one answered ${quote(entry.request.prompt)} in time.`;
    case 'input.withdrawn':
      if (entry.actor === RUNTIME_ACTOR)
        return `${quote(entry.request.prompt)} is no longer asked.`;
      return `${quote(entry.request.prompt)} was withdrawn, because ${who} sent the agent a message.`;
    case 'input.answered': {
      const where = entry.channel && entry.channel !== 'inbox' ? `, ${PLACES[entry.channel]},` : '';
      return `${who}${where} ${describeResponse(entry.request, entry.response)}.`;
    }
    case 'input.refused':
      return withCause(`A reply from ${who} was refused`, entry.message);
    case 'call.finished': {
      const approved = entry.standing ? 'under the standing approval of' : 'approved by';
      return `${entry.tool}, ${approved} ${approvers(entry.approval)}, ${FATES[entry.outcome]}.`;
    }
    case 'grant.given':
      return `${approvers(entry.approval)} approved all later calls of ${entry.tool} in this task.`;
    case 'grant.ended':
      if (entry.reason === 'revoked')
        return `${who} revoked the standing approval of ${entry.tool}.`;
      return `The standing approval of ${entry.tool} ended, because ${GRANT_ENDS[entry.reason]}.`;
    case 'call.ran':
      return `${entry.tool}, which needed no approval, ${FATES[entry.outcome]}.`;
    case 'comment.added':
      if (entry.failed) return oneLine(entry.text, 2 * QUOTE_LENGTH);
      if (entry.explains) return `The agent, in its own words, explained ${quote(entry.text)}.`;
      return `${who} ${entry.ask ? 'asked the agent' : 'commented'} ${quote(entry.text)}.`;
    case 'conversation.reported':
      return `${who} told of the conversation so far, on its own word.`;
    case 'outcome.reported': {
      const { key, tool = quote(key), outcome } = entry;
      const fate = Object.hasOwn(FATES, outcome) && FATES[outcome as CallFate];
      return `${who} reported, on its own word, ${fate ? `that ${tool} ${fate}` : `of ${tool}: ${quote(outcome)}`}.`;
    }
    case 'file.added':
      return `${entry.file.tool} attached ${quote(entry.file.name)}.`;
    case 'hook.failed':
      return withCause(`The hook ${entry.hook} failed`, entry.message);
    case 'delivery.abandoned':
      return withCause(`Delivery of ${entry.event} to ${entry.receiver} was given up`, entry.cause);
  }
}

function describeEnd(entry: AuditEntry & { type: 'task.ended' }): string {
  const { state, message } = entry;
  if (state === 'canceled') return withCause(`${displayActor(entry)} canceled the task`, message);
  return withCause(`The task ${state === 'rejected' ? 'was rejected' : state}`, message);
}

function describeRequest(request: RoundRequest): string {
  const prompt = quote(request.prompt);
  const who = request.remote
    ? `The remote agent ${request.remote.name}`
    : (request.from?.agent ?? 'The agent');
  switch (request.kind) {
    case 'question':
      return `${who} asked ${prompt}.`;
    case 'approval':
      if (request.reason === 'budget') return `The task stopped at its budget: ${prompt}.`;
      return `${who} asked for approval of ${request.tool}: ${prompt}.`;
    case 'form':
      return `${who} asked for a form to be filled in: ${prompt}.`;
    case 'url':
      return `${who} asked for a visit to ${URL.parse(request.url)?.host ?? 'a link'}: ${prompt}.`;
  }
}

/** What someone did, as the rest of a sentence that begins with their name. */
export function describeResponse(request: RoundRequest, response: RoundResponse): string {
  const what = request.kind === 'approval' ? request.tool : quote(request.prompt);
  switch (response.action) {
    case 'respond':
      return `answered ${request.kind === 'approval' ? 'in place of ' : ''}${what} with ${quote(response.text)}`;
    case 'approve':
      return `approved ${what}${response.always ? ' for later calls too' : ''}${saying(response.text)}`;
    case 'edit':
      return `edited ${what} to ${oneLine(JSON.stringify(response.args), QUOTE_LENGTH)}`;
    case 'reject':
      return `rejected ${what}${saying(response.text)}`;
    case 'accept':
      return `${request.kind === 'form' ? 'filled in' : 'agreed to'} ${what}`;
    case 'decline':
      return `declined ${what}`;
    case 'cancel':
      return `dismissed ${what}`;
  }
}

function saying(text: string | undefined): string {
  return text ? `, saying ${quote(text)}` : '';
}

function quote(text: string): string {
  return `“${oneLine(text, QUOTE_LENGTH)}”`;
}

function withCause(clause: string, cause: string | undefined): string {
  return `${clause}${cause ? `: ${oneLine(cause, 2 * QUOTE_LENGTH).replace(/\.$/, '')}` : ''}.`;
}

type Row = AuditEntry & { taskId: string; agent: string };

const COLUMNS: Record<string, (row: Row, nameOf: Names) => string | undefined> = {
  at: (row) => row.at,
  task: (row) => row.taskId,
  type: (row) => row.type,
  actor: (row) => row.actor,
  via: (row) => row.via,
  round: (row) => placeOf(row)?.roundId,
  key: (row) => placeOf(row)?.key,
  action: (row) => ('response' in row ? row.response.action : undefined),
  outcome: (row) => ('outcome' in row ? row.outcome : 'state' in row ? row.state : undefined),
  description: describeEntry,
  request(row) {
    if ('args' in row) return JSON.stringify({ tool: row.tool, args: row.args });
    return 'request' in row ? JSON.stringify(row.request) : undefined;
  },
  response(row) {
    if ('text' in row) return JSON.stringify({ text: row.text });
    return 'response' in row ? JSON.stringify(row.response) : undefined;
  },
  actor_name: (row) => row.actorName,
  actor_email: (row) => row.actorEmail,
};

/**
 * RFC 4180, with a header. `request` and `response` are whole, as JSON. `withAgent` adds a last
 * column, so that the others keep their places.
 */
export function auditCsv(entries: Row[], { withAgent = false } = {}): string {
  const columns: typeof COLUMNS = withAgent ? { ...COLUMNS, agent: (row) => row.agent } : COLUMNS;
  const nameOf = namesIn(entries);
  const rows = entries.map((entry) =>
    Object.values(columns).map((column) => column(entry, nameOf) ?? ''),
  );
  return [Object.keys(columns), ...rows].map((row) => `${row.map(cell).join(',')}\r\n`).join('');
}

function placeOf(row: Row): { roundId: string; key: string } | undefined {
  if ('request' in row) return { roundId: row.roundId, key: row.request.key };
  return 'approval' in row ? row.approval : undefined;
}

/** A leading apostrophe keeps a spreadsheet from running the cell as a formula. */
function cell(value: string): string {
  const text = /^([\t\r\n]|\s*[=+\-@＝＋－＠])/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}
