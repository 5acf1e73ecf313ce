/** Rounds for clients that know only text: how a request reads, and what a typed answer means. */

import { hasProtoKey, isObject, type Json, type JsonObject, nestedDeeperThan } from './json.js';
import { actionsFor } from './judge.js';
import { LIMITS } from './limits.js';
import { inexactNumberIn } from './numbers.js';
import type { Refusal } from './reply.js';
import type { ApprovalRequest, FormRequest, RoundRequest, RoundResponse } from './round.js';
import { asksAgainAfterEdit } from './round.js';
import { listed } from './text.js';

const YES = ['yes', 'y', 'approve'];
const NO = ['no', 'n', 'reject'];

/** A question is its prompt alone. Any other kind has all that a person needs, and how to answer. */
export function requestText(request: RoundRequest): string {
  const prompt = request.remote
    ? `${remoteNote(request.remote)}\n\n${request.prompt}`
    : request.prompt;
  if (request.kind === 'question') return prompt;
  const sections = [
    prompt,
    request.kind === 'approval' && request.askedAgain,
    ...details(request),
    silenceText(request),
    howToAnswer(request),
  ];
  return sections.filter(Boolean).join('\n\n');
}

/** Goes before a stranger's words, wherever they are shown. */
export function remoteNote({ name, origin }: NonNullable<RoundRequest['remote']>): string {
  return `${name}, a remote agent at ${origin}, asks this in its own words.`;
}

/** What happens if no one answers. */
export function silenceText({ expiresAt, onTimeout, kind }: RoundRequest): string {
  if (!expiresAt) return 'If no one answers, the task keeps waiting.';
  const goesOn =
    kind === 'approval' ? 'this counts as a no' : 'the agent goes on without an answer';
  return `If no one answers by ${expiresAt}, ${onTimeout === 'fail' ? 'the task fails' : goesOn}.`;
}

/** What a person agrees to with `always`. */
export function describeAlways({ tool, quorum }: ApprovalRequest): string {
  const together = quorum > 1 ? `, if all ${quorum} approvers say so` : '';
  return `Also approve every later call of ${tool} in this task, whatever its arguments${together}`;
}

/** What follows if a person edits the call's arguments. */
export function describeEdit(request: RoundRequest): string {
  return request.kind === 'approval' && asksAgainAfterEdit(request)
    ? `Approvals so far will be void, and the changed call needs ${request.quorum} of its own.`
    : 'The call runs with these changes.';
}

/** It goes with every explanation. */
export const OWN_CLAIM = "This is the model's own claim. Nothing has checked it.";

export function readText(request: RoundRequest, text: string): RoundResponse | Refusal {
  if (request.kind === 'question') return { action: 'respond', text };
  const form = request.kind === 'form' ? readForm(request, text) : undefined;
  if (form?.action === 'accept' && roundsNumber(text, form.content)) {
    const message = `That text has a number that cannot be kept exactly, so it does not answer "${request.key}". Use fewer digits.`;
    return { kind: 'invalid', message };
  }
  const response = form ?? (hasFields(request) ? undefined : readYesOrNo(request, text));
  // The text is not repeated: it may be a secret that was typed in the wrong place.
  const message = `That text does not answer "${request.key}". ${howToAnswer(request)}`;
  return response ?? { kind: 'invalid', message };
}

export function fieldsOf(schema: JsonObject): [name: string, schema: JsonObject][] {
  const properties = isObject(schema.properties) ? schema.properties : {};
  return Object.entries(properties).map(([name, field]) => [name, isObject(field) ? field : {}]);
}

export function requiredOf(schema: JsonObject): string[] {
  return Array.isArray(schema.required) ? schema.required.map(String) : [];
}

/** A form with no fields is how an MCP server asks for a plain yes or no. */
function hasFields(request: RoundRequest): boolean {
  return request.kind === 'form' && fieldsOf(request.schema).length > 0;
}

function details(request: RoundRequest): (string | undefined)[] {
  if (request.kind === 'approval') return approvalDetails(request);
  if (request.kind === 'form') return [formFields(request)];
  return request.kind === 'url' ? [`Open this address yourself: ${request.url}`] : [];
}

function approvalDetails(request: ApprovalRequest): (string | undefined)[] {
  const { tool, args, preview, onApprove, onReject, quorum, approvedBy = [] } = request;
  const soFar = approvedBy.length > 0 ? listed(approvedBy, 'and') : 'no one';
  return [
    `Tool: ${tool}\nArguments: ${JSON.stringify(args, null, 2)}`,
    preview && `Preview:\n${preview.text}`,
    [onApprove && `On yes: ${onApprove}`, onReject && `On no: ${onReject}`]
      .filter(Boolean)
      .join('\n'),
    quorum > 1 ? `It needs ${quorum} approvals. Approved so far by ${soFar}.` : undefined,
  ];
}

function formFields({ schema }: FormRequest): string {
  const required = requiredOf(schema);
  const lines = fieldsOf(schema).map(([name, { title, description, type, ...rules }]) => {
    const facts = [
      [type ?? 'any value'].flat().join(' or '),
      required.includes(name) ? 'required' : 'optional',
      Object.keys(rules).length > 0 && JSON.stringify(rules),
    ];
    const label = description ?? title;
    return `- ${name} (${facts.filter(Boolean).join(', ')})${label ? `: ${label}` : ''}`;
  });
  return lines.length > 0 ? `Fields:\n${lines.join('\n')}` : '';
}

function howToAnswer(request: RoundRequest): string {
  if (request.kind === 'form' && hasFields(request)) {
    const names = fieldsOf(request.schema).map(([name]) => name);
    if (names.length === 1) return `Answer with the value of ${names[0]}, or with a JSON object.`;
    return `Answer with a JSON object: {${names.map((name) => `${JSON.stringify(name)}: …`).join(', ')}}.`;
  }
  const words = ['yes', 'no'].filter((word) => readYesOrNo(request, word));
  if (words.length > 0) return `Answer ${listed(words, 'or')}.`;
  return `Answer with a data part whose action is ${listed(actionsFor(request), 'or')}.`;
}

function readYesOrNo(request: RoundRequest, text: string): RoundResponse | undefined {
  const word = text.trim().replace(/\.$/, '').trim().toLowerCase();
  const [yes, no] =
    request.kind === 'approval'
      ? (['approve', 'reject'] as const)
      : (['accept', 'decline'] as const);
  const action = YES.includes(word) ? yes : NO.includes(word) ? no : undefined;
  return action && actionsFor(request).includes(action) ? { action } : undefined;
}

function readForm({ schema }: FormRequest, text: string): RoundResponse | undefined {
  const json = parseJson(text);
  const [only, ...others] = fieldsOf(schema);
  if (!only || others.length > 0) {
    return isObject(json) ? { action: 'accept', content: json } : undefined;
  }
  const [name, field] = only;
  const isWholeForm = isObject(json) && Object.keys(json).every((key) => key === name);
  return { action: 'accept', content: isWholeForm ? json : { [name]: bareValue(field, text) } };
}

/** A field that takes strings gets the text as typed, so that a code such as 012345 survives. */
export function bareValue(field: JsonObject, text: string): Json {
  const choices = [field, ...[field.anyOf ?? field.oneOf ?? []].flat().filter(isObject)];
  const types = choices.flatMap(({ type }) => type ?? []);
  if (types.includes('string')) return text;
  const word = text.trim().toLowerCase();
  if (types.includes('boolean')) {
    if (['true', 'yes', 'y'].includes(word)) return true;
    if (['false', 'no', 'n'].includes(word)) return false;
  }
  return parseJson(text) ?? text;
}

/** Whether `text` was read as JSON, and lost digits by it, to give these fields. */
export function roundsNumber(text: string, fields: JsonObject = {}): boolean {
  return !Object.values(fields).includes(text) && inexactNumberIn(text) !== undefined;
}

function parseJson(text: string): Json | undefined {
  try {
    const json: Json = JSON.parse(text);
    return nestedDeeperThan(LIMITS.jsonDepth, json) || hasProtoKey(json) ? undefined : json;
  } catch {
    return undefined;
  }
}
