/** Another agent as a tool. Running it only says which task to start: the workflow does the rest. */

import type { AgentArtifact, Config, SubAgent } from '../../src/agents/config.js';
import type { Delegation } from '../../src/core/delegation.js';
import { LIMITS } from '../../src/core/limits.js';
import type { TaskContext } from '../../src/core/task.js';
import { hashId } from '../../src/tasks/ids.js';
import { parametersOf } from './parameters.js';
import { failure, type Tool, type ToolDependencies, type ToolSource } from './tool.js';

/** In a message to a remote agent, so that services which delegate to each other stop at the limit too. */
export const DEPTH_KEY = 'holdpoint/depth';

const TOO_DEEP = `Delegation is limited to a depth of ${LIMITS.delegationDepth}, which this task has reached. Do the work yourself, or say that you cannot.`;

type Target = Pick<Delegation, 'agent' | 'remote' | 'sending' | 'oneAtATime' | 'admission'>;

export async function loadAgentTool(
  artifact: AgentArtifact,
  { config, log }: ToolDependencies,
): Promise<ToolSource> {
  const name = toolNameOf(artifact);
  const { agent } = artifact;
  if ('url' in agent) {
    const { describeRemote } = await import('../remote/client.js');
    const description = await describeRemote(name, agent, log);
    const remote = { name, origin: new URL(agent.url).origin };
    const target = { agent: config.name, remote, sending: { artifact: artifact.name } };
    return { tools: [toolFor({ name, description }, artifact, () => target)], foreign: true };
  }
  const description = agent.description ?? `The agent ${agent.name}.`;
  const target = (task: TaskContext): Target => subAgent(agent, config, task);
  return { tools: [toolFor({ name, description }, artifact, target)], foreign: true };
}

export function toolNameOf({ name }: AgentArtifact): string {
  return name.split('/').at(-1) as string;
}

/** How many delegations led to the task, also in other services. */
export function depthOf({ chain = [], metadata }: TaskContext): number {
  return chain.length + Math.max(0, Number(metadata[DEPTH_KEY]) || 0);
}

function toolFor(
  { name, description }: Pick<Tool, 'name' | 'description'>,
  { maxResultBytes }: AgentArtifact,
  target: (task: TaskContext) => Target,
): Tool {
  return {
    name,
    description,
    parameters: parametersOf({
      type: 'object',
      properties: {
        message: {
          type: 'string',
          pattern: '\\S',
          description: 'What the agent is to do. It sees nothing else of this conversation.',
        },
      },
      required: ['message'],
      additionalProperties: false,
    }),
    delegates: true,
    idempotent: true,
    async run({ message }, context) {
      if (depthOf(context) >= LIMITS.delegationDepth) return failure(TOO_DEEP);
      const taskId = hashId('tsk', ['delegation', context.taskId, context.idempotencyKey]);
      const delegation = { ...target(context), taskId, message: String(message), maxResultBytes };
      return { type: 'delegates', delegation };
    },
  };
}

/** A task that holds one agent's place never queues for another's if that could close a circle. */
function subAgent(agent: SubAgent, config: Config, { chain = [] }: TaskContext): Target {
  const { name, oneAtATime, mayWaitFor = [] } = agent;
  if (!oneAtATime) return { agent: name };
  const above = [...chain, config.name];
  if (above.includes(name)) return { agent: name, oneAtATime, admission: 'shared' };
  const couldDeadlock = mayWaitFor.some((other) => above.includes(other));
  return { agent: name, oneAtATime, ...(couldDeadlock && { admission: 'no-queue' }) };
}
