/** Putting a task's questions and forms to the person at the MCP client. An approval never goes this way. */

import { randomUUID } from 'node:crypto';
import {
  CLIENT_CAPABILITIES_META_KEY,
  type ElicitRequestFormParams,
  type InputRequiredResult,
  inputRequired,
  inputResponse,
  isSpecType,
  type ServerContext,
} from '@modelcontextprotocol/server';
import { whyForbidden } from '../../core/access.js';
import type { Caller } from '../../core/caller.js';
import type { JsonObject } from '../../core/json.js';
import { type RoundRequest, type RoundResponse, secretsOf } from '../../core/round.js';
import type { Status, Task } from '../../core/task.js';
import { TaskError } from '../../tasks/errors.js';
import type { McpGate } from '../../tasks/mcp-gate/index.js';
import type { Receipt } from '../../tasks/receipt.js';
import type { TaskService } from '../../tasks/service.js';

interface Dependencies {
  tasks: TaskService;
  gate: McpGate;
  caller: Caller;
  agents?: string[];
}

/** The client carries `requestState`, which needs no signature: it names only what the caller may answer anyway. */
export class Elicitation {
  /** Why the client's answers did not count, if they did not. */
  refusal: string | undefined;
  readonly #deps: Dependencies;
  readonly #request: ServerContext['mcpReq'];
  /** It was put to the client already. What is left of it waits for the inbox. */
  #askedRound: string | undefined;

  constructor(deps: Dependencies, { mcpReq }: ServerContext) {
    this.#deps = deps;
    this.#request = mcpReq;
  }

  /** If the call brings answers: its task, once they have been sent there. */
  async resume(): Promise<Receipt | undefined> {
    const { tasks, gate, caller, agents } = this.#deps;
    const state = this.#request.requestState<string>();
    if (!state) return undefined;
    const [taskId = '', roundId = ''] = state.split(' ');
    const receipt = await gate.calls.find(taskId, caller);
    const { status } = receipt.task;
    const isOpen = status.state === 'input-required' && status.round.roundId === roundId;
    const responses = (isOpen ? this.requestsIn(status) : []).flatMap((request) => {
      const response = this.#responseTo(request);
      return response ? [[request.key, response] as const] : [];
    });
    this.#askedRound = roundId;
    if (responses.length === 0) return receipt;
    const answer = { roundId, responses: Object.fromEntries(responses) };
    return tasks
      .reply({ messageId: randomUUID(), taskId, answer }, caller, { agents })
      .catch((error) => {
        if (!(error instanceof TaskError) || error.kind === 'unavailable') throw error;
        this.refusal = error.message;
        return receipt;
      });
  }

  /** The open requests that this client can be asked. */
  requestsIn(status: Status): RoundRequest[] {
    const { caller, agents } = this.#deps;
    const { elicitation } = Object(Object(this.#request.envelope)[CLIENT_CAPABILITIES_META_KEY]);
    // A client that names no mode has forms alone.
    const hasForms = elicitation && (elicitation.form || !elicitation.url);
    if (!hasForms || status.state !== 'input-required') return [];
    if (status.round.roundId === this.#askedRound) return [];
    return status.round.requests.filter(
      (request) =>
        formOf(request) && !whyForbidden(request, caller, caller.id, { channel: 'api', agents }),
    );
  }

  ask({ taskId, status }: Task): InputRequiredResult | undefined {
    const requests = this.requestsIn(status);
    if (status.state !== 'input-required' || requests.length === 0) return undefined;
    const forms = requests.map((request) => [
      request.key,
      inputRequired.elicit(formOf(request) as ElicitRequestFormParams),
    ]);
    const requestState = `${taskId} ${status.round.roundId}`;
    return inputRequired({ inputRequests: Object.fromEntries(forms), requestState });
  }

  /** A dialog that was dismissed is no answer. */
  #responseTo({ key, kind }: RoundRequest): RoundResponse | undefined {
    const given = inputResponse(this.#request.inputResponses, key);
    if (given.kind !== 'elicit' || given.action === 'cancel') return undefined;
    if (given.action === 'decline') return { action: 'decline' };
    const content = (given.content ?? {}) as JsonObject;
    if (kind === 'form') return { action: 'accept', content };
    const text = content.answer;
    return typeof text === 'string' ? { action: 'respond', text } : undefined;
  }
}

/** MCP's forms are flat, and must never ask for a secret. */
function formOf(request: RoundRequest): ElicitRequestFormParams | undefined {
  if (request.kind === 'question') {
    const description = request.options && `Such as: ${request.options.join(', ')}`;
    const answer = { type: 'string' as const, title: 'Answer', description };
    return {
      message: request.prompt,
      requestedSchema: { type: 'object', properties: { answer }, required: ['answer'] },
    };
  }
  if (request.kind !== 'form' || secretsOf(request).length > 0) return undefined;
  const { properties, required } = request.schema;
  const form = {
    message: request.prompt,
    requestedSchema: { type: 'object', properties, required },
  };
  return isSpecType.ElicitRequestFormParams(form) ? (form as ElicitRequestFormParams) : undefined;
}
