import { z } from 'zod';
import type { Gate } from '../../src/agents/config.js';
import { contain, withDeadline } from '../../src/agents/user-code/contain.js';
import { exactly, parseShape } from '../../src/agents/user-code/shape.js';
import { hasFewerChannels, isStricter, whyForbidden } from '../../src/core/access.js';
import type { Consent, Proposal } from '../../src/core/call.js';
import { OPERATOR_ROLE } from '../../src/core/caller.js';
import type { FileRef } from '../../src/core/files.js';
import type { JsonObject } from '../../src/core/json.js';
import { isObject } from '../../src/core/json.js';
import type { ApprovalRequest, Decision, Draft, QuestionRequest } from '../../src/core/round.js';
import type { TaskContext } from '../../src/core/task.js';
import { listed } from '../../src/core/text.js';
import type { FileStore } from '../../src/tasks/files.js';
import { asEdit, masked, sameJson } from './arguments.js';
import { contextFor } from './files.js';
import { withoutFields } from './schema.js';
import type { Report } from './secrets.js';
import { type Args, fixedFields, type Policy, type Tool } from './tool.js';

/** For `when` and `describe` together. They hold up the task's queries while they run. */
const GATE_SECS = 5;
const MAX_QUOTED_ARGS = 200;

const ARGUMENTS_CHANGED =
  'The tool has changed since this call was approved. These are the arguments that would now run.';
const AFTER_CRASH = 'A worker stopped while it was checking this call, so a person must decide.';

const text = z.string().regex(/\S/, 'is empty').optional();
const Description = exactly({
  prompt: text,
  preview: z
    .preprocess(
      (value) => (typeof value === 'string' ? { mediaType: 'text/plain', text: value } : value),
      exactly({
        mediaType: z.string().min(1),
        text: z.string(),
        file: z.custom<FileRef>().optional(),
      }),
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
  files: FileStore;
  /** What the schema was given, what it made of that, and that as JSON. The last two are masked. */
  input: JsonObject;
  args: Args;
  shown: JsonObject;
  proposal: Proposal;
  report: Report;
  followsCrash(): Promise<boolean>;
}

type GateRequest = Draft<ApprovalRequest | QuestionRequest>;

/** What a person must answer before the call may run, if anything. Every doubt keeps the gate. */
export async function gateFor(call: ValidCall): Promise<GateRequest | undefined> {
  const { tool, proposal } = call;
  const { args: approved, consent } = proposal.shown ?? {};
  if (!consent) {
    // An edited call stays gated whatever `when` says, and even if a deploy took the gate away.
    const policy = tool.approval ?? (proposal.gated ? {} : undefined);
    return policy && requestFor(call, proposal.gated ? { ...policy, when: undefined } : policy);
  }
  if (!sameJson(approved, call.shown)) {
    const policy = { ...(tool.approval ?? consent.terms), when: undefined };
    return askAgain(await requestFor(call, policy), { askedAgain: ARGUMENTS_CHANGED });
  }
  const shortfall = tool.approval && shortfallOf(consent, call, tool.approval);
  return shortfall && askAgain(await requestFor(call, tool.approval as Policy), shortfall);
}

type AskingAgain = Pick<ApprovalRequest, 'askedAgain' | 'approvedBy'>;

function askAgain(request: GateRequest | undefined, why: AskingAgain): GateRequest | undefined {
  return request?.kind === 'approval' ? { ...request, ...why } : request;
}

/** How an approval falls short of the gate as it now is, if it does. Those who still count carry over. */
function shortfallOf(
  { terms, approvers, escalatedTo, standing }: Consent,
  { proposal, task }: ValidCall,
  policy: Policy,
): AskingAgain | undefined {
  const { decisions, roles, quorum, excludeRequester } = gateOf(policy);
  const changed = 'The gate has changed since this call was approved';
  if (standing && (!policy.standing || isStricter(gateOf(policy), terms))) {
    return { askedAgain: 'The gate has changed, so the standing approval no longer holds.' };
  }
  const byEdit = proposal.gated && terms.decisions.includes('edit');
  if (!decisions.includes('edit') && (byEdit || !decisions.includes('approve'))) {
    return { askedAgain: `${changed}, and no longer allows ${byEdit ? 'an edit' : 'that'}.` };
  }
  if (hasFewerChannels(gateOf(policy), terms)) {
    return { askedAgain: `${changed}, and now limits where it may be decided.` };
  }
  const request = {
    kind: 'approval',
    roles: [...roles, ...escalatedTo],
    excludeRequester,
    ...retriers(policy, task),
  };
  const approvedBy = approvers
    .filter((approver) => !whyForbidden(request as ApprovalRequest, approver, task.caller.id))
    .map(({ id }) => id);
  if (approvedBy.length >= quorum) return undefined;
  const people = quorum === 1 ? 'one person' : `${quorum} people`;
  const others = excludeRequester ? ', other than whoever started the task' : '';
  return {
    askedAgain: `${changed}. It now needs ${people} with the role ${listed(roles, 'or')}${others}.`,
    ...(approvedBy.length > 0 && !standing && { approvedBy }),
  };
}

/** Asks the policy's own code, unless that may be what ended the worker that was last at this step. */
async function requestFor(call: ValidCall, policy: Policy): Promise<GateRequest | undefined> {
  const { task, args, report } = call;
  if ((policy.when || policy.describe) && (await call.followsCrash())) {
    report('A gate was not asked again, so a person is', new Error(AFTER_CRASH));
    const plain = await requestFor(call, { ...policy, when: undefined, describe: undefined });
    return askAgain(plain, { askedAgain: AFTER_CRASH });
  }

  return withDeadline(GATE_SECS, async (signal) => {
    const onStray = (error: unknown, what: string): void => report(`A gate ${what}`, error);
    const attempt = <T>(what: string, code: () => Promise<T>): Promise<T | undefined> =>
      contain(code, { signal, onStray }).catch((error) => {
        report(`A gate's ${what} failed`, error);
        return undefined;
      });

    const when = async () => policy.when?.(args, contextFor(task, call.files));
    if ((await attempt('"when"', when)) === false) return undefined;
    const [description = {}, editable = false] = await Promise.all([
      attempt('"describe"', async () =>
        parseShape(
          Description,
          withFileFound(await policy.describe?.(args, contextFor(task, call.files)), task),
        ),
      ),
      survivesEditing(call, signal),
    ]);
    return onlyResponds(policy)
      ? questionFor(call, policy, description)
      : approvalFor(call, editable ? policy : withoutEdit(policy), description);
  });
}

/** A preview may name any file of the task, and no other. It is left out if it names none. */
function withFileFound(description: unknown, { files = [] }: TaskContext): unknown {
  const { preview, ...rest } = Object(description);
  if (!isObject(preview) || !('file' in preview)) return description ?? {};
  const wanted = typeof preview.file === 'string' ? { name: preview.file } : Object(preview.file);
  const file = files.findLast(({ id, name }) => name === wanted.name && id === (wanted.id ?? id));
  const { text = file?.name, mediaType = 'text/plain' } = preview;
  if (file) return { ...rest, preview: { mediaType, text, file } };
  return preview.file
    ? { ...rest, preview: { mediaType, text: `The task has no file "${wanted.name}".` } }
    : rest;
}

/** A policy's settings, with the defaults filled in. */
export function gateOf(
  policy: Policy,
): Gate & Required<Pick<Gate, 'decisions' | 'roles' | 'quorum'>> {
  const { decisions = ['approve', 'edit', 'reject'], roles = [OPERATOR_ROLE], quorum = 1 } = policy;
  const { excludeRequester, standing, channels, timeoutSecs, onTimeout } = policy;
  return {
    decisions: [...new Set(decisions)],
    roles,
    quorum,
    ...(excludeRequester && { excludeRequester }),
    ...(channels && { channels }),
    ...(standing && decisions.includes('approve') && { standing }),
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

function retriers(
  { excludeRequester }: Policy,
  { retriedBy }: TaskContext,
): { alsoExcluded?: string[] } {
  return excludeRequester && retriedBy ? { alsoExcluded: retriedBy } : {};
}

function approvalFor(
  { tool, shown, task }: ValidCall,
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
    ...retriers(policy, task),
  };
}

function questionFor(
  { tool, shown }: ValidCall,
  policy: Policy,
  { prompt, preview }: Description,
): Draft<QuestionRequest> {
  const { roles, channels, timeoutSecs, onTimeout } = policy;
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
    ...(channels && { channels }),
    ...(timeoutSecs !== undefined && { timeoutSecs }),
    ...(onTimeout && { onTimeout }),
  };
}

function actionText({ name }: Tool, args: JsonObject): string {
  const json = JSON.stringify(args);
  if (json === '{}') return name;
  return `${name} with ${json.length <= MAX_QUOTED_ARGS ? json : 'the arguments shown'}`;
}
