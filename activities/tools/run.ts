import { ApplicationFailure, activityInfo } from '@temporalio/activity';
import { contain, StrayException, withDeadline } from '../../src/agents/user-code/contain.js';
import type { RunOutcome, RunRequest } from '../../src/core/call.js';
import { describeThrown, messageOf } from '../../src/core/errors.js';
import { CALLBACK_PATH, callbackToken } from '../../src/tasks/callbacks.js';
import { stopSignal } from '../../src/temporal/heartbeats.js';
import { assemble, restore } from './arguments.js';
import { Attachments, contextFor } from './files.js';
import { pauseOf, resume, type Vault, waitOf } from './pause.js';
import { prepareCall } from './prepare.js';
import { resultOf } from './result.js';
import { type Report, reporter, Secrets } from './secrets.js';
import {
  failure,
  MAX_REASON_LENGTH,
  notRun,
  type OfferedTool,
  type Step,
  type Toolbox,
} from './tool.js';

export async function runCall(toolbox: Toolbox, request: RunRequest): Promise<RunOutcome> {
  const outcome = await checkAndRun(toolbox, request);
  const heldBack = outcome.type === 'not-run' || outcome.type === 'held-back';
  // The attempt before this one may have taken effect.
  if (heldBack && activityInfo().attempt > 1) {
    return { type: 'unknown', cause: 'it could not be tried again as it was' };
  }
  return outcome;
}

/** The code that is about to run the call may be newer than the code that prepared it. */
async function checkAndRun(toolbox: Toolbox, request: RunRequest): Promise<RunOutcome> {
  const { task, proposal, action, consent } = request;
  const tool = toolbox.tools.find(({ origin }) => origin === action.origin);
  if (!tool)
    return notRun(`The tool "${proposal.tool}" no longer exists, so the call did not run.`);
  if (activityInfo().attempt > 1 && !tool.idempotent) {
    return { type: 'unknown', cause: 'the tool is no longer idempotent' };
  }

  const shown = { origin: action.origin, args: action.args, consent };
  const now = await prepareCall(toolbox, task, { ...proposal, shown });
  if ('reason' in now)
    return notRun(`The call did not run, as it is no longer valid: ${now.reason}`);
  const cleared = now.type === 'ready' && !now.gate;
  if (!cleared || !(await toolbox.mayBegin(!action.idempotent))) return { type: 'held-back' };
  return run(toolbox, tool, { ...request, action: { ...action, args: now.action.args } });
}

async function run(
  { files, keyring, log, ownQueue, publicUrl }: Toolbox,
  tool: OfferedTool,
  request: RunRequest,
): Promise<RunOutcome> {
  const { task, action } = request;
  const secrets = new Secrets(keyring, task.taskId);
  const vault = { keyring, taskId: task.taskId, secrets };
  const report = reporter(log, secrets, { taskId: task.taskId, tool: tool.name });

  const base = await publicUrl?.();
  const token = callbackToken(task.taskId, request.idempotencyKey, keyring);
  const callbackUrl = base && `${base}${CALLBACK_PATH}/${token}`;

  const giver = { task, tool: tool.name, restricted: tool.restrictsFiles, secrets };
  const attachments = new Attachments(files, giver);
  const step = await withDeadline(action.timeoutSecs, (deadline) =>
    callTool(tool, request, { vault, deadline, report, callbackUrl, attachments }),
  );
  const outcome = outcomeOf(step, tool, vault, callbackUrl);
  if (outcome.type === 'unknown' && action.idempotent) {
    throw ApplicationFailure.retryable(outcome.cause, 'CutOff');
  }
  const held = outcome.type === 'asks' && step.type === 'asks' && step.held;
  const attached = await attachments.stored();
  return {
    ...outcome,
    ...(held && { heldOn: ownQueue }),
    ...(attached.length > 0 && { files: attached }),
  };
}

async function callTool(
  tool: OfferedTool,
  { task, proposal, action, idempotencyKey, resumption }: RunRequest,
  {
    vault,
    deadline,
    report,
    callbackUrl,
    attachments,
  }: {
    vault: Vault;
    deadline: AbortSignal;
    report: Report;
    callbackUrl?: string;
    attachments: Attachments;
  },
): Promise<Step> {
  const stopped = stopSignal();
  const abandoned = new AbortController();
  const signal = AbortSignal.any([stopped, deadline, abandoned.signal]);
  let begun = false;

  async function call(): Promise<Step> {
    const { secrets } = vault;
    const input = assemble(tool, proposal, secrets);
    const args = await restore(tool, { input, approved: action.args, secrets });
    if (!args.valid) throw new Error(args.problem);
    if (!tool.run && tool.final) return { type: 'result', output: action.args };
    if (!tool.run) throw new Error('The tool is now answered by a person.');
    const resumed = resumption && resume(resumption, vault);
    signal.throwIfAborted();
    begun = true;
    return tool.run(args.value, {
      ...contextFor(task, attachments.store),
      attach: attachments.attach,
      idempotencyKey,
      signal,
      callbackUrl,
      ...resumed,
    });
  }

  try {
    return await contain(call, {
      signal,
      onStray: (error, what) => report(`A tool ${what}`, error),
    });
  } catch (error) {
    if (!begun) return notRun(`The call did not run: ${messageOf(error)}`);
    stopped.throwIfAborted();
    if (error instanceof StrayException) {
      abandoned.abort(error);
      return { type: 'unknown', cause: error.message };
    }
    report('A tool failed', error);
    return deadline.aborted ? { type: 'timed-out' } : failure(describeThrown(error));
  }
}

function outcomeOf(step: Step, tool: OfferedTool, vault: Vault, callbackUrl?: string): RunOutcome {
  const { secrets } = vault;
  switch (step.type) {
    case 'result':
      return { type: 'result', result: resultOf(step, { secrets, maxBytes: tool.maxResultBytes }) };
    case 'not-run':
      return notRun(secrets.redactText(step.reason).slice(0, MAX_REASON_LENGTH));
    case 'delegates':
    case 'timed-out':
      return step;
    case 'unknown':
      return { type: 'unknown', cause: secrets.redactText(step.cause).slice(0, MAX_REASON_LENGTH) };
    case 'waits':
      try {
        return waitOf(step.options, { tool: tool.name, callbackUrl }, vault);
      } catch (error) {
        return outcomeOf(
          failure(`The tool began, but cannot wait: ${messageOf(error)}`),
          tool,
          vault,
        );
      }
    case 'asks':
      try {
        return pauseOf(step, vault);
      } catch (error) {
        const problem = `The tool stopped to ask for input, but no one can be asked: ${messageOf(error)}`;
        return outcomeOf(failure(problem), tool, vault);
      }
  }
}
