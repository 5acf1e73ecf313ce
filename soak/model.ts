import { setTimeout as sleep } from 'node:timers/promises';
import { ask, type ModelRequest, type Provider } from '../test/support/provider/index.js';
import { argsOf, firstMessageOf, type Plan, responseTo, type Step } from './plan.js';
import type { Random } from './random.js';

/** Has the provider play a plan, slowly enough to be cut off. Returns the requests, as they come. */
export function scriptModel(provider: Provider, plan: Plan, random: Random): ModelRequest[] {
  const turns = [
    ...plan.turns.map((steps) => ({ calls: steps.flatMap(callOf) })),
    { text: responseTo(plan) },
  ];
  const steps = turns.map((turn) => () => sleep(random.below(500), turn));
  if (plan.way === 'delegated') {
    const delegation = { calls: [{ tool: 'payments', args: { message: plan.name } }] };
    const passOn = ({ results }: ModelRequest) => ({ text: results[0]?.text });
    provider.script([delegation, passOn], { cue: firstMessageOf(plan), keep: false });
  }
  return provider.script(steps, { cue: plan.name }).requests;
}

function callOf(step: Step): { tool: string; args?: unknown }[] {
  if (step.tool === 'ask') return ask(step.ref).calls ?? [];
  return [{ tool: step.tool, args: argsOf(step) }];
}
