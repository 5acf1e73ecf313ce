/** What agents, tools and hooks are written with. It loads no dependency, so importing it costs nothing. */

export {
  type AgentDefinition,
  type AgentLifecycle,
  type AgentTool,
  defineAgent,
  type LanguageModel,
  type McpServer,
} from './agents/authoring/agent.js';
export {
  type InputRequest,
  type InputRequired,
  type InputResponse,
  inputRequired,
} from './agents/authoring/input-required.js';
export type { ArgsOf, JsonSchema, Schema, StandardSchema } from './agents/authoring/schema.js';
export {
  type Approval,
  type Ask,
  type Attachment,
  type Description,
  defineHooks,
  defineTool,
  type Hooks,
  type Reopen,
  type RunContext,
  type TaskFile,
  type ToolContext,
  type ToolDefinition,
} from './agents/authoring/tool.js';
export { type Waiting, type WaitingOptions, waiting } from './agents/authoring/waiting.js';
export type { Caller } from './core/caller.js';
export type { FileRef } from './core/files.js';
export type { InferenceEvent, TaskEndEvent, TaskStartEvent, ToolCallEvent } from './core/hooks.js';
export type { Json, JsonObject } from './core/json.js';
export type { Decision, Preview } from './core/round.js';
export type { TaskContext } from './core/task.js';
