import type { Prepared, Proposal } from '../../src/core/call.js';
import { messageOf } from '../../src/core/errors.js';
import { isObject, type JsonObject, jsonBytes, nestedDeeperThan } from '../../src/core/json.js';
import { formatBytes, LIMITS } from '../../src/core/limits.js';
import type { Draft, FormRequest } from '../../src/core/round.js';
import type { TaskContext } from '../../src/core/task.js';
import { contain, withDeadline } from '../user-code/contain.js';
import { assemble, masked, parse } from './arguments.js';
import { gateFor } from './gate.js';
import { mapValues, toJson } from './json-value.js';
import { type Report, reporter } from './report.js';
import { dereference, onlyFields, propertiesOf } from './schema.js';
import { Secrets } from './secrets.js';
import { type OfferedTool, secretFields, type Tool, type Toolbox } from './tool.js';

/** A schema may call out, in an asynchronous refinement. */
const VALIDATION_SECS = 3;
const MAX_REASON_LENGTH = 2000;

export async function prepareCalls(
  toolbox: Toolbox,
  task: TaskContext,
  proposals: Proposal[],
): Promise<Prepared[]> {
  const outcomes = await Promise.all(proposals.map((each) => prepareSafely(toolbox, task, each)));
  return withinLimits(outcomes);
}

async function prepareSafely(
  { tools, keyring, log }: Toolbox,
  task: TaskContext,
  proposal: Proposal,
): Promise<Prepared> {
  const secrets = new Secrets(keyring, task.taskId);
  const report = reporter(log, secrets, { taskId: task.taskId, tool: proposal.tool });
  const tool = tools.find(({ name }) => name === proposal.tool);
  const outcome: Prepared = tool
    ? await prepare(tool, { task, proposal, secrets, report }).catch((error) => {
        report('A call could not be prepared', error);
        return refused(`The arguments could not be checked: ${messageOf(error)}`);
      })
    : refused(`There is no tool named "${proposal.tool}".`);
  if (!('reason' in outcome)) return outcome;
  return { ...outcome, reason: secrets.redactText(outcome.reason).slice(0, MAX_REASON_LENGTH) };
}

async function prepare(
  tool: OfferedTool,
  call: {
    task: TaskContext;
    proposal: Proposal;
    secrets: Secrets;
    report: Report;
  },
): Promise<Prepared> {
  const { task, proposal, secrets, report } = call;
  if (!isObject(proposal.input)) return invalid('The arguments must be a JSON object.');
  if (nestedDeeperThan(LIMITS.jsonDepth, proposal.input)) {
    return invalid(`The arguments are nested more than ${LIMITS.jsonDepth} deep.`);
  }
  const { needed = {} } = proposal;
  const lacking = Object.values(tool.needs ?? {}).find((name) => !Object.hasOwn(needed, name));
  if (lacking) return refused(`This tool needs a result of ${lacking}. Call that first.`);

  const onStray = (error: unknown): void => report('A schema left a rejection unhandled', error);
  const validate = <T>(code: () => Promise<T>): Promise<T> =>
    withDeadline(VALIDATION_SECS, (signal) => contain(code, { signal, onStray }));
  const input = assemble(tool, proposal, secrets);

  const asked = Object.keys(tool.ask ?? {});
  if (asked.length > 0 && !proposal.supplied) {
    const problem = await validate(() => tool.parameters.precheck(input, asked));
    return problem ? invalid(problem) : { type: 'asks', request: formFor(tool) };
  }

  const parsed = await validate(() => parse(tool, input, secrets));
  if (!parsed.valid) return invalid(parsed.problem);
  const args = masked(tool, parsed.value);
  const shown = toJson(args) as JsonObject;
  if (tool.question) return { type: 'asks', request: tool.question(shown) };

  const gated = proposal.gated ?? false;
  const gate = await gateFor({ tool, task, input, args, shown, gated, report });
  if (gate?.kind === 'question') return { type: 'asks', request: gate };
  const { origin, idempotent = false, final = false, timeoutSecs } = tool;
  const action = { origin, args: shown, idempotent, final, timeoutSecs };
  return { type: 'ready', action, ...(gate && { gate }) };
}

function formFor(tool: Tool): Draft<FormRequest> {
  const { name, ask = {}, parameters } = tool;
  const schema = onlyFields(parameters.schema, Object.keys(ask));
  const [first, ...others] = Object.values(ask);
  const sole = others.length === 0 ? first : undefined;
  const properties = mapValues(ask, ({ prompt, secret }, field) => ({
    ...dereference(propertiesOf(schema)[field] ?? {}, schema),
    ...(!sole && { title: prompt }),
    ...(secret && { writeOnly: true }),
  }));
  const secrets = secretFields(tool);
  return {
    kind: 'form',
    key: name,
    prompt: sole?.prompt ?? `${name} needs these details.`,
    schema: { ...schema, properties },
    ...(secrets.length > 0 && { secrets }),
  };
}

/** Earlier calls come first. One that does not fit is refused whole, never shown cut. */
function withinLimits(outcomes: Prepared[]): Prepared[] {
  let roundBytes = 0;
  let argumentBytes = 0;
  return outcomes.map((outcome) => {
    if ('reason' in outcome) return outcome;
    const request = outcome.type === 'asks' ? outcome.request : outcome.gate;
    const round = roundBytes + (request ? jsonBytes(request) : 0);
    const args = argumentBytes + (outcome.type === 'ready' ? jsonBytes(outcome.action.args) : 0);
    if (round > LIMITS.roundBytes) return tooLarge('what a person is shown', LIMITS.roundBytes);
    if (args > LIMITS.turnArgumentBytes) return tooLarge('the arguments', LIMITS.turnArgumentBytes);
    roundBytes = round;
    argumentBytes = args;
    return outcome;
  });
}

function tooLarge(what: string, limit: number): Prepared {
  return refused(
    `This call would take ${what} in one turn past the limit of ${formatBytes(limit)}. Make it smaller, or make it in a turn of its own.`,
  );
}

function invalid(reason: string): Prepared {
  return { type: 'invalid', reason };
}

function refused(reason: string): Prepared {
  return { type: 'refused', reason };
}
