/** What the MCP gate does with one request: it lists the tools, or takes a call to its result. */

import {
  type CallToolResult,
  type InputRequiredResult,
  ProtocolError,
  ProtocolErrorCode,
  Server,
  type ServerContext,
  type Tool,
} from '@modelcontextprotocol/server';
import type { FastifyBaseLogger } from 'fastify';
import type { Config } from '../../agents/config.js';
import type { Caller } from '../../core/caller.js';
import type { JsonObject } from '../../core/json.js';
import type { ExposedTool } from '../../core/outside.js';
import { freeKey } from '../../core/round.js';
import { hasEnded, type Status } from '../../core/task.js';
import { oneLine } from '../../core/text.js';
import { TaskError } from '../../tasks/errors.js';
import type { McpGate } from '../../tasks/mcp-gate/index.js';
import { type Receipt, untilStatus } from '../../tasks/receipt.js';
import type { TaskService } from '../../tasks/service.js';
import { toApiFailure } from '../api/errors.js';
import { limitedTo } from '../open-calls.js';
import { Elicitation } from './elicitation.js';
import { failure, RESULT_TOOL, resultOf, stillWaits, whatHappens } from './results.js';

const PROGRESS_MS = 5000;

const GATED = 'A person may have to approve this call first, which can take a while.';

const RESULT: Tool = {
  name: RESULT_TOOL,
  description:
    'Waits for the result of an earlier call that was still waiting for a person, or still running. Call it again for as long as it says so.',
  inputSchema: {
    type: 'object',
    properties: { taskId: { type: 'string', description: 'As the earlier call gave it.' } },
    required: ['taskId'],
  },
  annotations: { readOnlyHint: true },
};

/** One HTTP request of an MCP client, with what is needed to serve it. */
export interface McpRequest {
  agent: Config;
  tasks: TaskService;
  gate: McpGate;
  caller: Caller;
  /** The only agents that the caller may reach. Absent: all. */
  agents?: string[];
  /** The service's address, for links. */
  address: string;
  holdSecs: number;
  /** Aborts when the client goes away, or the gateway closes. */
  connected: AbortSignal;
  /** Whether the client has said that it no longer waits for the request of that id. */
  gaveUp(requestId: unknown): Promise<boolean>;
  log: FastifyBaseLogger;
}

type Answer = CallToolResult | InputRequiredResult;

export function gateServer(incoming: McpRequest): Server {
  const { name, version, description } = incoming.agent;
  const server = new Server(
    { name, version },
    { capabilities: { tools: {} }, instructions: description },
  );
  const told = (error: unknown): string => toApiFailure(error, incoming.log).body.error.message;

  server.setRequestHandler('tools/list', async () => {
    const { own, itself } = await toolsOf(incoming).catch((error: unknown) => {
      throw new ProtocolError(ProtocolErrorCode.InternalError, told(error));
    });
    return { tools: [...own.map(listed), ...(itself ? [itself] : []), RESULT] };
  });

  server.setRequestHandler('tools/call', async ({ params }, context) => {
    try {
      const answer = await callTool(
        incoming,
        params.name,
        (params.arguments ?? {}) as JsonObject,
        context,
      );
      return 'content' in answer
        ? server.projectCallToolResult(answer as CallToolResult, undefined)
        : answer;
    } catch (error) {
      if (error instanceof ProtocolError) throw error;
      return failure(told(error));
    }
  });
  return server;
}

async function toolsOf({
  agent,
  gate,
}: McpRequest): Promise<{ own: ExposedTool[]; itself?: Tool }> {
  const own = (await gate.tools.get()).filter(({ name }) => name !== RESULT_TOOL);
  if (!agent.expose) return { own };
  const taken = new Set([RESULT_TOOL, ...own.map(({ name }) => name)]);
  const itself: Tool = {
    name: freeKey(agent.name.replace(/[^\w-]/g, '_').slice(-60), taken),
    description: agent.description ?? `Gives the agent ${agent.name} a task.`,
    inputSchema: {
      type: 'object',
      properties: { message: { type: 'string', description: 'What the agent should do.' } },
      required: ['message'],
    },
  };
  return { own, itself };
}

/** With no `outputSchema`, since a result may also say that the call waits, or that it was rejected. */
function listed({ name, description, inputSchema, annotations, gated }: ExposedTool): Tool {
  return {
    name,
    description: gated ? `${description}\n\n${GATED}` : description,
    inputSchema: inputSchema as Tool['inputSchema'],
    annotations,
  };
}

async function callTool(
  incoming: McpRequest,
  name: string,
  args: JsonObject,
  context: ServerContext,
): Promise<Answer> {
  const { gate, connected } = incoming;
  const hold = limitedTo(incoming.holdSecs, connected);
  const elicitation = new Elicitation(incoming, context);
  const begun = (await elicitation.resume()) ?? (await start(incoming, name, args));
  const isDue = (status: Status): boolean =>
    hasEnded(status) || elicitation.requestsIn(status).length > 0;
  const receipt = await withProgress(begun, incoming, context, () =>
    untilStatus(begun, isDue, hold),
  );

  const { task } = receipt;
  const waits = (): CallToolResult => stillWaits(task, incoming.address, elicitation.refusal);
  if (!hasEnded(task.status)) return elicitation.ask(task) ?? waits();
  const result = await resultOf(task, (id) => incoming.tasks.resultFile(task, id));
  // A result that no one is there for must still be there for the client's retry.
  if ((await incoming.gaveUp(context.mcpReq.id)) || connected.aborted) return waits();
  // The claim may have ended though this fails, and a client that got an error would then run the call again.
  await gate.calls.delivered(receipt).catch((error: unknown) => {
    incoming.log.warn({ err: error, taskId: task.taskId }, 'A delivered result may be given again');
  });
  return result;
}

async function start(incoming: McpRequest, name: string, args: JsonObject): Promise<Receipt> {
  const { gate, caller } = incoming;
  if (name === RESULT_TOOL) return gate.calls.find(textIn(args, 'taskId').trim(), caller);
  const { own, itself } = await toolsOf(incoming);
  if (name === itself?.name) return gate.calls.start({ text: textIn(args, 'message') }, caller);
  const tool = own.find((each) => each.name === name);
  if (tool) return gate.calls.start({ tool: name, args, idempotent: tool.idempotent }, caller);
  throw new ProtocolError(
    ProtocolErrorCode.InvalidParams,
    `There is no tool "${oneLine(name, 80)}".`,
  );
}

function textIn(args: JsonObject, name: string): string {
  const text = args[name];
  if (typeof text === 'string' && text.trim()) return text;
  throw new TaskError('invalid', `Give ${name}, as text.`);
}

/** Progress tells the person at the client where to decide, and keeps some clients from timing out. */
async function withProgress(
  { task, follower }: Receipt,
  { address }: McpRequest,
  { mcpReq }: ServerContext,
  hold: () => Promise<Receipt>,
): Promise<Receipt> {
  const progressToken = mcpReq._meta?.progressToken;
  if (progressToken === undefined) return hold();
  let progress = 0;
  let timer = setTimeout(tell, PROGRESS_MS / 10);
  function tell(): void {
    const message = whatHappens({ ...task, status: follower.log.status ?? task.status }, address);
    const params = { progressToken, progress: ++progress, message };
    mcpReq.notify({ method: 'notifications/progress', params }).catch(() => {});
    timer = setTimeout(tell, PROGRESS_MS);
  }
  return hold().finally(() => clearTimeout(timer));
}
