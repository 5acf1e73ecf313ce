/** Each kind of LangGraph interrupt: what people are asked, and what the graph is resumed with. */

import { canonical, isObject, type JsonObject } from '../core/json.js';
import type { Decision as Allowed } from '../core/round.js';
import { argsOf, type Decision, reasonFor, type Stop, unanswered } from './people.js';

export interface Interrupt {
  id?: string;
  value?: unknown;
  response_schema?: Schema;
}

export interface ToolCall {
  id?: string;
  name: string;
  args: unknown;
}

export interface Reading {
  id: string;
  stops: Stop[];
  /** Takes one decision for each stop. It throws if one is a no that the graph has no way to hear. */
  resume(decisions: Decision[], taskId: string): unknown;
}

interface Schema {
  type?: string;
  const?: string;
  properties?: Record<string, Schema | undefined>;
  anyOf?: Schema[];
  oneOf?: Schema[];
}

/** A call that LangChain's human-in-the-loop middleware holds. */
interface Review extends ToolCall {
  description?: string;
  allowed: string[];
  schema?: object;
}

interface Batch {
  actionRequests: (ToolCall & { description?: string })[];
  reviewConfigs: { actionName: string; allowedDecisions: string[]; argsSchema?: object }[];
}

const DECISIONS: Allowed[] = ['approve', 'edit', 'reject', 'respond'];
const KINDS = ['approval', 'question', 'form', 'url'];

export function readInterrupt(
  { id, value, response_schema: schema }: Interrupt,
  { calls, bare }: { calls: ToolCall[]; bare?: 'question' | 'approval' },
): Reading {
  if (!id) throw new TypeError('An interrupt has no id, so it cannot be told from an earlier one.');
  const given = Object(value);
  if (Array.isArray(given.actionRequests)) return readBatch(id, given, calls);
  if (given.type === 'tool_approval') return readOneCall(id, given, schema ?? {});

  const one = (request: Stop['request'], resume: (answer: Decision) => unknown): Reading => ({
    id,
    stops: [{ id, request }],
    resume([decision], taskId) {
      const resumed = resume(decision as Decision);
      if (resumed === undefined) throw unanswered(taskId, 'An interrupt', decision as Decision);
      return resumed;
    },
  });
  if (KINDS.includes(given.kind)) return one(given, (answer) => answer);

  const asked = [value, given.question, given.prompt, given.message].find(
    (text) => typeof text === 'string' && text.trim(),
  );
  const prompt: string = asked ?? 'The agent has stopped with this, and waits for an answer.';
  const isText = typeof value === 'string';
  const preview = isText ? undefined : JSON.stringify(value ?? null, null, 2);
  const kind = schema ? kindFor(schema) : (bare ?? (isText ? 'question' : undefined));
  switch (kind) {
    case 'question':
      return one({ kind, prompt, preview }, (answer) =>
        answer.action === 'respond' ? answer.text : undefined,
      );
    case 'approval': {
      const args = isText ? {} : argsOf(value);
      const request = { kind, tool: 'interrupt', prompt, args, decisions: ['approve', 'reject'] };
      return one(request as Stop['request'], ({ action }) => action === 'approve');
    }
    case 'form': {
      const shown = preview && Object.keys(given).length > Number(asked !== undefined);
      const request = { kind, prompt: shown ? `${prompt}\n\n${preview}` : prompt, schema };
      return one(request as Stop['request'], (answer) =>
        answer.action === 'accept' ? answer.content : undefined,
      );
    }
    default:
      // A graph that tests the answer for truth would take the text "no" for a yes.
      throw new TypeError(
        "It is not clear what this interrupt() wants back. Give it a responseSchema of a boolean, a string or an object, or give approvals() bare: 'approval' or bare: 'question'.",
      );
  }
}

function kindFor({ type }: Schema): 'question' | 'approval' | 'form' | undefined {
  return ({ string: 'question', boolean: 'approval', object: 'form' } as const)[type as 'string'];
}

function readBatch(id: string, batch: Batch, calls: ToolCall[]): Reading {
  const left = [...calls];
  const reviews = batch.actionRequests.map((action): Review => {
    const config = batch.reviewConfigs.find(({ actionName }) => actionName === action.name);
    const same = canonical([action.name, action.args]);
    const at = left.findIndex(({ name, args }) => canonical([name, args]) === same);
    const [call] = at < 0 ? [] : left.splice(at, 1);
    const { allowedDecisions: allowed = [], argsSchema: schema } = config ?? {};
    return { ...action, id: call?.id, allowed, schema };
  });
  return {
    id,
    stops: reviews.map((review) => stopFor(id, review)),
    resume: (decisions, taskId) => ({
      decisions: reviews.map((review, at) =>
        resumeFor(review, decisions[at] as Decision, { taskId, editKey: 'editedAction' }),
      ),
    }),
  };
}

/** With `interruptMode: 'per_call'`, only the interrupt's schema says which decisions it takes. */
function readOneCall(
  id: string,
  call: ToolCall & { tool_call_id: string },
  schema: Schema,
): Reading {
  const choices = (schema.oneOf ?? schema.anyOf ?? [schema]).map((each) => each.properties ?? {});
  const review = {
    ...call,
    id: call.tool_call_id,
    allowed: choices.map(({ type }) => type?.const ?? ''),
    schema: choices.find((each) => each.edited_action)?.edited_action?.properties?.args,
  };
  return {
    id,
    stops: [stopFor(id, review)],
    resume: ([decision], taskId) =>
      resumeFor(review, decision as Decision, { taskId, editKey: 'edited_action' }),
  };
}

function stopFor(id: string, review: Review): Stop {
  const { name: tool, description = '', allowed, schema } = review;
  // The middleware's own description only repeats the tool and its arguments.
  const isOwn = description.trim() !== '' && !description.includes(`\n\nTool: ${tool}\nArgs: `);
  return {
    id,
    callId: review.id,
    request: {
      kind: 'approval',
      tool,
      args: argsOf(review.args),
      decisions: DECISIONS.filter((decision) => allowed.includes(decision)),
      ...(isOwn && { prompt: description }),
      ...(isObject(schema) && { schema: schema as JsonObject }),
    },
  };
}

function resumeFor(
  { name, allowed }: Review,
  decision: Decision,
  { taskId, editKey }: { taskId: string; editKey: string },
): object {
  if (decision.action === 'approve') return { type: 'approve' };
  if (decision.action === 'edit') return { type: 'edit', [editKey]: { name, args: decision.args } };
  if (decision.action === 'respond') return { type: 'respond', message: decision.text };
  if (allowed.includes('reject')) return { type: 'reject', message: reasonFor(decision) };
  throw unanswered(taskId, `${name}, which cannot be rejected,`, decision);
}
