import { contain, withDeadline } from '../../src/agents/user-code/contain.js';
import type { Prepared, Proposal, Shown } from '../../src/core/call.js';
import { messageOf } from '../../src/core/errors.js';
import {
  isObject,
  type Json,
  type JsonObject,
  jsonBytes,
  nestedDeeperThan,
} from '../../src/core/json.js';
import { formatBytes, LIMITS } from '../../src/core/limits.js';
import type { Draft, FormRequest } from '../../src/core/round.js';
import type { TaskContext } from '../../src/core/task.js';
import { checkSchema, dereference } from '../../src/lib/json-schema.js';
import { assemble, currentArguments, masked, parse, restore, sameJson } from './arguments.js';
import { gateFor, gateOf } from './gate.js';
import { mapValues, omit, toJson } from './json-value.js';
import { onlyFields, propertiesOf } from './schema.js';
import { type Report, reporter, Secrets } from './secrets.js';
import {
  fixedFields,
  MAX_REASON_LENGTH,
  type OfferedTool,
  type Parsed,
  secretFields,
  type Tool,
  type Toolbox,
} from './tool.js';

/** A schema may call out, in an asynchronous refinement. */
const VALIDATION_SECS = 3;

export async function prepareCalls(
  toolbox: Toolbox,
  task: TaskContext,
  proposals: Proposal[],
): Promise<Prepared[]> {
  let asking: Promise<boolean> | undefined;
  const followsCrash = (): Promise<boolean> => {
    asking ??= toolbox.followsCrash();
    return asking;
  };
  const outcomes = proposals.map((each) => prepareCall(toolbox, task, each, followsCrash));
  return withinLimits(await Promise.all(outcomes));
}

export async function prepareCall(
  { tools, files, keyring, log }: Toolbox,
  task: TaskContext,
  proposal: Proposal,
  followsCrash = async (): Promise<boolean> => false,
): Promise<Prepared> {
  const secrets = new Secrets(keyring, task.taskId);
  const report = reporter(log, secrets, { taskId: task.taskId, tool: proposal.tool });
  // Since a call was shown, a deploy may have given its tool's name to another tool.
  const { shown } = proposal;
  const tool = tools.find(({ name, origin }) =>
    shown ? origin === shown.origin : name === proposal.tool,
  );
  const isOffered = task.outside !== 'call' || tool?.exposed;
  const outcome: Prepared =
    tool && isOffered
      ? await prepare(tool, {
          task,
          proposal,
          secrets,
          report,
          tools,
          files,
          followsCrash,
        }).catch((error) => {
          report('A call could not be prepared', error);
          return refused(`The arguments could not be checked: ${messageOf(error)}`);
        })
      : refused(
          shown
            ? `The tool "${proposal.tool}" no longer exists.`
            : `There is no tool named "${proposal.tool}".`,
        );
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
    tools: OfferedTool[];
    files: Toolbox['files'];
    followsCrash(): Promise<boolean>;
  },
): Promise<Prepared> {
  const { proposal, secrets, report } = call;
  if (!isObject(proposal.input)) return invalid('The arguments must be a JSON object.');
  if (nestedDeeperThan(LIMITS.jsonDepth, proposal.input)) {
    return invalid(`The arguments are nested more than ${LIMITS.jsonDepth} deep.`);
  }
  const { needed = {} } = proposal;
  const lacking = Object.values(tool.needs ?? {}).find((name) => !Object.hasOwn(needed, name));
  if (lacking) return refused(`This tool needs a result of ${lacking}. Call that first.`);
  const unconfirmed = unconfirmedResult(proposal, call.tools);
  if (unconfirmed) {
    return refused(
      `This tool needs a result of ${unconfirmed}, which takes several people's approval. One person's words in its place do not count.`,
    );
  }

  const onStray = (error: unknown, what: string): void => report(`A schema ${what}`, error);
  const validate = <T>(code: () => Promise<T>): Promise<T> =>
    withDeadline(VALIDATION_SECS, (signal) => contain(code, { signal, onStray }));
  const input = assemble(tool, proposal, secrets);

  const asked = Object.keys(tool.ask ?? {});
  if (asked.length > 0 && !proposal.supplied) {
    const problem = await validate(() => tool.parameters.precheck(input, asked));
    return problem ? invalid(problem) : { type: 'asks', request: formFor(tool) };
  }

  const parsed = await validate(() =>
    parseAsShown(tool, { input, before: proposal.shown, secrets }),
  );
  if (!parsed.valid) return invalid(parsed.problem);
  const args = masked(tool, parsed.value);
  const shown = toJson(args) as JsonObject;
  if (tool.question) return { type: 'asks', request: tool.question(shown) };

  const gate = await gateFor({ ...call, tool, input, args, shown });
  if (gate?.kind === 'question') return { type: 'asks', request: gate };
  const { origin, idempotent = false, final = false, timeoutSecs, delegates } = tool;
  const action = {
    origin,
    args: shown,
    idempotent,
    final,
    timeoutSecs,
    ...(delegates && { delegates }),
  };
  if (!gate) return { type: 'ready', action };
  if (!proposal.gated || proposal.shown?.consent) return { type: 'ready', action, gate };

  const altered = altersEdit(tool, input, shown);
  const askedAgain = altered
    ? 'The tool made something else of the edit than was written. These are the arguments that would run.'
    : 'The arguments were edited, so approvals of the earlier ones no longer count.';
  return { type: 'ready', action, gate: { ...gate, askedAgain }, altered };
}

/** The first of the needed tools whose result one person gave, where its gate asks for more people. */
function unconfirmedResult({ madeUp = [] }: Proposal, tools: OfferedTool[]): string | undefined {
  return madeUp.find(({ tool, quorum }) => {
    const { approval = {} } = tools.find(({ name }) => name === tool) ?? {};
    return Math.max(quorum, gateOf(approval).quorum) > 1;
  })?.tool;
}

/** Validates the arguments. If they were shown `before`, they keep the values that they had then. */
async function parseAsShown(
  tool: Tool,
  { input, before, secrets }: { input: JsonObject; before?: Shown; secrets: Secrets },
): Promise<Parsed> {
  const parsed = await parse(tool, input, secrets);
  if (!parsed.valid || !before) return parsed;
  const fresh = toJson(masked(tool, parsed.value)) as JsonObject;
  const approved = await currentArguments(tool, { input, shown: before.args, fresh });
  return sameJson(approved, fresh) ? parsed : restore(tool, { input, approved, secrets });
}

/** Whether the final arguments are more than an edit with the defaults that its schema states. */
function altersEdit(tool: Tool, input: JsonObject, final: JsonObject): boolean {
  const expected = checkSchema(tool.parameters.schema, input);
  const editable = (args: Json): JsonObject => omit(args as JsonObject, fixedFields(tool));
  return !sameJson(editable(expected.valid ? expected.value : input), editable(final));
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
