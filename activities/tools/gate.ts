import { z } from 'zod';
import { OPERATOR_ROLE } from '../../src/core/caller.js';
import type { JsonObject } from '../../src/core/json.js';
import type { ApprovalRequest, Decision, Draft, QuestionRequest } from '../../src/core/round.js';
import type { TaskContext } from '../../src/core/task.js';
import type { Gate } from '../../src/manifest/config.js';
import { contain, withDeadline } from '../user-code/contain.js';
import { exactly, parseShape } from '../user-code/shape.js';
import { asEdit, masked, sameJson } from './arguments.js';
import type { Report } from './report.js';
import { withoutFields } from './schema.js';
import { type Args, fixedFields, type Policy, type Tool } from './tool.js';

/** For `when` and `describe` together. They hold up the task's queries while they run. */
const GATE_SECS = 5;
const MAX_QUOTED_ARGS = 200;

const text = z.string().regex(/\S/, 'is empty').optional();
const Description = exactly({
  prompt: text,
  preview: z
    .preprocess(
      (value) => (typeof value === 'string' ? { mediaType: 'text/plain', text: value } : value),
      exactly({ mediaType: z.string().min(1), text: z.string() }),
    )
    .optional(),
  onApprove: text,
  onReject: text,
});
type Description = z.infer<typeof Description>;

/** A call whose arguments are valid. */
export interface ValidCall {
  tool: Tool;
  task: TaskContext;
  /** What the schema was given, what it made of that, and that as JSON. The last two are masked. */
  input: JsonObject;
  args: Args;
  shown: JsonObject;
  /** The call stays gated whatever `when` says, and even if a deploy took the gate away. */
  gated: boolean;
  report: Report;
}

/** What a person must answer before the call may run, if anything. Every doubt keeps the gate. */
export async function gateFor(
  call: ValidCall,
): Promise<Draft<ApprovalRequest | QuestionRequest> | undefined> {
  const { tool, task, args, gated } = call;
  const policy = tool.approval ?? (gated ? {} : undefined);
  if (!policy) return undefined;

  return withDeadline(GATE_SECS, async (signal) => {
    const onStray = (error: unknown): void =>
      call.report('A gate left a rejection unhandled', error);
    const attempt = <T>(what: string, code: () => Promise<T>): Promise<T | undefined> =>
      contain(code, { signal, onStray }).catch((error) => {
        call.report(`A gate's ${what} failed`, error);
        return undefined;
      });

    const when = async () => policy.when?.(args, structuredClone(task));
    if (!gated && (await attempt('"when"', when)) === false) return undefined;
    const [description = {}, editable = false] = await Promise.all([
      attempt('"describe"', async () =>
        parseShape(Description, (await policy.describe?.(args, structuredClone(task))) ?? {}),
      ),
      survivesEditing(call, signal),
    ]);
    return onlyResponds(policy)
      ? questionFor(call, policy, description)
      : approvalFor(call, editable ? policy : withoutEdit(policy), description);
  });
}

/** A policy's settings, with the defaults filled in. */
export function gateOf(
  policy: Policy,
): Gate & Required<Pick<Gate, 'decisions' | 'roles' | 'quorum'>> {
  const { decisions = ['approve', 'edit', 'reject'], roles = [OPERATOR_ROLE], quorum = 1 } = policy;
  const { excludeRequester, timeoutSecs, onTimeout } = policy;
  return {
    decisions: [...new Set(decisions)],
    roles,
    quorum,
    ...(excludeRequester && { excludeRequester }),
    ...(timeoutSecs !== undefined && { timeoutSecs }),
    ...(onTimeout && { onTimeout }),
  };
}

export function onlyResponds(policy: Policy): boolean {
  return gateOf(policy).decisions.every((decision) => decision === 'respond');
}

/**
 * An approver edits what the schema gave, and the edit goes through the schema again. If that
 * changes values that were left alone (euros to cents, twice), an edit would run what no one saw.
 */
async function survivesEditing(call: ValidCall, signal: AbortSignal): Promise<boolean> {
  const { tool, input, shown } = call;
  const check = async (): Promise<boolean> => {
    const parsed = await tool.parameters.parse(asEdit(tool, input, shown));
    return parsed.valid && sameJson(masked(tool, parsed.value), shown);
  };
  return contain(check, { signal, onStray() {} }).catch(() => false);
}

function withoutEdit(policy: Policy): Policy {
  const approveInstead = (decision: Decision) => (decision === 'edit' ? 'approve' : decision);
  return { ...policy, decisions: gateOf(policy).decisions.map(approveInstead) };
}

function approvalFor(
  { tool, shown }: ValidCall,
  policy: Policy,
  description: Description,
): Draft<ApprovalRequest> {
  const fixed = fixedFields(tool);
  return {
    kind: 'approval',
    key: tool.name,
    prompt: description.prompt ?? `Run ${actionText(tool, shown)}?`,
    tool: tool.name,
    args: shown,
    schema: withoutFields(tool.parameters.schema, fixed),
    ...(fixed.length > 0 && { fixed }),
    ...(description.preview && { preview: description.preview }),
    onApprove: description.onApprove ?? `${tool.name} runs with these arguments.`,
    onReject: description.onReject ?? `${tool.name} does not run, and the agent is told so.`,
    ...gateOf(policy),
  };
}

function questionFor(
  { tool, shown }: ValidCall,
  policy: Policy,
  { prompt, preview }: Description,
): Draft<QuestionRequest> {
  const { roles, timeoutSecs, onTimeout } = policy;
  const [first, ...others] = Object.values(shown);
  const asked = others.length === 0 && typeof first === 'string' && first.trim();
  return {
    kind: 'question',
    key: tool.name,
    prompt: prompt ?? (asked || `What is the answer to ${actionText(tool, shown)}?`),
    tool: tool.name,
    args: shown,
    ...(preview && { preview }),
    ...(roles && { roles }),
    ...(timeoutSecs !== undefined && { timeoutSecs }),
    ...(onTimeout && { onTimeout }),
  };
}

function actionText({ name }: Tool, args: JsonObject): string {
  const json = JSON.stringify(args);
  if (json === '{}') return name;
  return `${name} with ${json.length <= MAX_QUOTED_ARGS ? json : 'the arguments shown'}`;
}
