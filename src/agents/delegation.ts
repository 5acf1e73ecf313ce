/** Ties each agent's delegations to the other agents of its service. */

import { UserError } from '../core/errors.js';
import { listed } from '../core/text.js';
import {
  type AgentArtifact,
  type AgentSettings,
  hasOwnModel,
  type SubAgent,
  type ToolArtifact,
} from './config.js';
import { nearest } from './manifest/report.js';

type SubAgentArtifact = AgentArtifact & { agent: SubAgent };

/** The agents, each knowing what it must of those that it delegates to. Throws a `UserError` if one is unfit for that. */
export function withSubAgents(agents: AgentSettings[]): AgentSettings[] {
  const byName = new Map(agents.map((agent) => [agent.name, agent]));
  const problems = agents
    .flatMap(({ tools }) => tools.filter(isSubAgent))
    .flatMap((artifact) => problemWith(artifact, byName) ?? []);
  if (problems.length > 0) throw new UserError(problems.join('\n'));

  function below(top: AgentSettings): AgentSettings[] {
    const found = new Set([top]);
    const reached = new Set<AgentSettings>();
    for (const { tools } of found) {
      for (const { agent } of tools.filter(isSubAgent)) {
        const next = byName.get(agent.name) as AgentSettings;
        found.add(next);
        reached.add(next);
      }
    }
    return [...reached];
  }

  function described(artifact: ToolArtifact): ToolArtifact {
    if (!isSubAgent(artifact)) return artifact;
    const target = byName.get(artifact.agent.name) as AgentSettings;
    const { name, description } = target;
    const mayWaitFor = below(target).flatMap((each) => (takesTurns(each) ? each.name : []));
    return {
      ...artifact,
      agent: { name, description, oneAtATime: takesTurns(target), mayWaitFor },
    };
  }

  const priced = agents.filter(({ budget }) => budget?.usd !== undefined).flatMap(below);
  return agents.map((agent) => ({
    ...agent,
    tools: agent.tools.map(described),
    ...(priced.includes(agent) && { isUnderUsdBudget: true }),
  }));
}

function isSubAgent(artifact: ToolArtifact): artifact is SubAgentArtifact {
  return artifact.type === 'agent' && 'name' in artifact.agent;
}

function takesTurns({ lifecycle: { taskAcceptance } }: AgentSettings): boolean {
  return taskAcceptance === 'single' || taskAcceptance === 'queue';
}

function problemWith(
  { location, agent: { name } }: SubAgentArtifact,
  agents: Map<string, AgentSettings>,
): string | undefined {
  const said = `${location}: it delegates to ${name}, which`;
  const target = agents.get(name);
  if (target && !hasOwnModel(target)) return `${said} has no model.`;
  if (target?.lifecycle.taskAcceptance === 'none')
    return `${said} takes no tasks: its task_acceptance is none.`;
  if (target) return undefined;
  if (/^https?:/i.test(name)) return `${said} is an address. Write it as agent: { url: … }.`;
  const names = [...agents.keys()];
  const { word, likely } = nearest(name, names);
  const advice = likely
    ? `Did you mean ${word}?`
    : `List it under agents, or name ${listed(names, 'or')}.`;
  return `${said} is no agent of this service. ${advice}`;
}
