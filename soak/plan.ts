/** What each task's model will do and what its people will say, drawn from the seed. */

import { type Random, randomFor } from './random.js';

export interface Plan {
  /** The first message, by which the model knows the task. */
  name: string;
  /**
   * How its calls come about. `message`: the model makes them. `delegated`: a sub-agent's model does, and
   * people know only its parent. `outside`: an agent elsewhere asks. `mcp`: a client calls through the gate.
   */
  way: 'message' | 'delegated' | 'outside' | 'mcp';
  turns: Step[][];
  /** The requester cancels at the first pause of this turn, if it has one. */
  cancelAt?: number;
  /** Or sends a steering message there, which withdraws that turn's calls. */
  steerAt?: number;
  /** Whether the first message brings a push config. */
  push: boolean;
}

/** One tool call. Its `ref` is unique in the soak, and is what all witnesses know it by. */
export type Step = { ref: string; turn: number } & (
  | { tool: 'ask' }
  /** Only `sync` is idempotent. `build` waits for a callback, and `deploy` is approved in Slack. */
  | { tool: 'note' | 'sync' | 'build' | 'deploy'; amount: number; ms: number }
  /** `race`: one approver approves while another rejects. */
  | { tool: 'pay'; amount: number; ms: number; decision: 'approve' | 'edit' | 'reject' | 'race' }
);

const OF_THE_RELEASE = ['ask', 'ask', 'pay', 'pay', 'pay', 'note', 'sync'] as const;
const OF_A_MODEL = [...OF_THE_RELEASE, 'build', 'deploy'] as const;

const WAYS = {
  message: { tools: OF_A_MODEL, turns: 3, calls: 2 },
  delegated: { tools: OF_A_MODEL, turns: 2, calls: 2 },
  outside: { tools: ['ask', 'pay', 'pay'], turns: 1, calls: 3 },
  mcp: { tools: ['pay'], turns: 1, calls: 1 },
} as const;

const MIX = ['message', 'delegated', 'message', 'outside', 'message', 'mcp'] as const;

/** With `onRelease`, it has only what release 0.1.0 can do. */
export function planTask(seed: number, index: number, onRelease: boolean): Plan {
  const name = `task-${index}.`;
  const random = randomFor(seed, name);
  const way = onRelease ? 'message' : (MIX[index % MIX.length] as Plan['way']);
  const most = WAYS[way];
  const tools = onRelease ? OF_THE_RELEASE : most.tools;
  const some = <T>(most: number, make: (at: number) => T): T[] =>
    Array.from({ length: 1 + random.below(most) }, (_, at) => make(at));
  const turns = some(most.turns, (turn) =>
    some(most.calls, (at) => planStep(random, random.pick(tools), `${name}${turn}.${at}`, turn)),
  );
  const plan = { name, way, turns, push: way === 'message' && random.chance(0.25) };
  const pausing = turns.findLastIndex((steps) => steps.some(waitsForPerson));
  if (pausing < 0 || !hasModel(plan)) return plan;
  if (random.chance(0.05)) return { ...plan, cancelAt: pausing };
  const steers = way === 'message' && !onRelease && random.chance(0.2);
  return steers ? { ...plan, steerAt: pausing } : plan;
}

function planStep(random: Random, tool: Step['tool'], ref: string, turn: number): Step {
  if (tool === 'ask') return { ref, turn, tool };
  // A call lingers for `ms` after its effect, so that kills land between the effect and the result.
  const call = { ref, turn, amount: 100 + random.below(900), ms: random.below(2000) };
  if (tool !== 'pay') return { ...call, tool };
  const decision = random.pick(['approve', 'approve', 'edit', 'reject', 'race'] as const);
  return { ...call, tool, decision };
}

function waitsForPerson(step: Step): boolean {
  return step.tool === 'ask' || isGated(step);
}

export function isGated({ tool }: Step): boolean {
  return tool === 'pay' || tool === 'deploy';
}

export function hasModel({ way }: Plan): boolean {
  return way === 'message' || way === 'delegated';
}

export function firstMessageOf({ name, way }: Plan): string {
  return way === 'delegated' ? name.replace('task', 'parent') : name;
}

export function steeringFor({ name }: Plan): string {
  return `Leave that out of ${name}`;
}

export function argsOf({
  ref,
  amount,
  ms,
}: Exclude<Step, { tool: 'ask' }>): Record<string, string | number> {
  return { ref, amount, ms };
}

export function answerTo({ ref }: Step): string {
  return `The answer to ${ref}`;
}

export function responseTo({ name }: Plan): string {
  return `Finished ${name}`;
}
