import type { Outcome } from '../../src/core/task.js';
import type { ModelTurn } from '../../src/core/transcript.js';
import { orElse } from './activities.js';
import type { Run } from './agent-loop.js';

/** Has the model write its next turn, and adds that to the conversation. An outcome ends the attempt. */
export async function takeModelTurn(run: Run): Promise<ModelTurn | Outcome> {
  const { state, conversation, hooks } = run;
  const failed = (message: string): Outcome => ({ state: 'failed', message });
  const turn = await orElse(conversation.nextTurn(), failed);
  if (!('state' in turn)) await hooks.inferred(turn, state.conversation.turns);
  return turn;
}
