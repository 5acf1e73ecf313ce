import type { Agent } from './agent.js';

/** Starts a task whose model makes these calls in one turn, and then says that it is done. */
export async function callTools(
  agent: Agent,
  calls: [tool: string, args?: unknown][],
  options = {},
) {
  const turn = { calls: calls.map(([tool, args]) => ({ tool, args })) };
  const { cue, requests } = agent.provider.script([turn, { text: 'Done.' }]);
  const task = await agent.send(cue, options);
  return { task, requests, results: () => requests.find(({ turn }) => turn === 1)?.results };
}
