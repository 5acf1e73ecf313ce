import { ApplicationFailure, Context } from '@temporalio/activity';
import type { RunOutcome } from '../../src/core/call.js';
import { messageOf } from '../../src/core/errors.js';
import type { RunRequest } from '../types.js';
import { contain, withDeadline } from '../user-code/contain.js';
import { assemble, restore } from './arguments.js';
import { pauseOf, resume, type Vault } from './pause.js';
import { reporter } from './report.js';
import { resultOf } from './result.js';
import { Secrets } from './secrets.js';
import { failure, type OfferedTool, type Step, type Toolbox } from './tool.js';

export async function runCall(
  { tools, keyring, log, ownQueue }: Toolbox,
  request: RunRequest,
): Promise<RunOutcome> {
  const { task, proposal, action } = request;
  const { cancellationSignal, info } = Context.current();
  const tool = tools.find(({ origin }) => origin === action.origin);
  if (!tool) {
    const output = `The tool "${proposal.tool}" no longer exists, so the call did not run.`;
    return { type: 'result', result: { output, isError: true } };
  }
  if (info.attempt > 1 && !tool.idempotent) {
    return { type: 'unknown', cause: 'It was cut off, and the tool is no longer idempotent.' };
  }

  const secrets = new Secrets(keyring, task.taskId);
  const vault = { keyring, taskId: task.taskId, secrets };
  const report = reporter(log, secrets, { taskId: task.taskId, tool: tool.name });
  const onStray = (error: unknown): void => report('A tool left a rejection unhandled', error);

  const step = await withDeadline(action.timeoutSecs, async (deadline) => {
    const signal = AbortSignal.any([cancellationSignal, deadline]);
    try {
      return await contain(() => runTool(tool, request, { vault, signal }), { signal, onStray });
    } catch (error) {
      cancellationSignal.throwIfAborted();
      report('A tool failed', error);
      if (!deadline.aborted) return failure(messageOf(error) || 'The tool failed.');
      return failure(
        `The call timed out after ${action.timeoutSecs} s. It may have taken effect: find out before you repeat it.`,
      );
    }
  });

  const outcome = outcomeOf(step, tool, vault);
  if (outcome.type === 'unknown' && action.idempotent) {
    throw ApplicationFailure.retryable(outcome.cause, 'CutOff');
  }
  const held = outcome.type === 'asks' && step.type === 'asks' && step.held;
  return held ? { ...outcome, heldOn: ownQueue } : outcome;
}

async function runTool(
  tool: OfferedTool,
  { task, proposal, action, idempotencyKey, resumption }: RunRequest,
  { vault, signal }: { vault: Vault; signal: AbortSignal },
): Promise<Step> {
  const { secrets } = vault;
  const input = assemble(tool, proposal, secrets);
  const args = await restore(tool, { input, approved: action.args, secrets });
  if (!args.valid) {
    return failure(`The call did not run, as its arguments are no longer valid: ${args.problem}`);
  }
  if (!tool.run) {
    return tool.final
      ? { type: 'result', output: action.args }
      : failure('The call did not run, as the tool is now answered by a person.');
  }
  const resumed = resumption && resume(resumption, vault);
  signal.throwIfAborted();
  return tool.run(args.value, { ...structuredClone(task), idempotencyKey, signal, ...resumed });
}

function outcomeOf(step: Step, tool: OfferedTool, vault: Vault): RunOutcome {
  const { secrets } = vault;
  switch (step.type) {
    case 'result':
      return { type: 'result', result: resultOf(step, { secrets, maxBytes: tool.maxResultBytes }) };
    case 'unknown':
      return { type: 'unknown', cause: secrets.redactText(step.cause) };
    case 'asks':
      try {
        return pauseOf(step, vault);
      } catch (error) {
        const problem = `The tool stopped to ask for input, but no one can be asked: ${messageOf(error)}`;
        return outcomeOf(failure(problem), tool, vault);
      }
  }
}
