/** `holdpoint/client`: start an agent's tasks, follow them and answer them, over HTTP. */

export type {
  Acknowledgement,
  AgentSummary,
  AuditRow,
  Erasure,
  Insights,
  OutsideRequest,
  Person,
  ScheduleSummary,
  Session,
  SteeringAcknowledgement,
  TaskDetail,
  TaskEvent,
  TranscriptEntry,
} from '../core/api.js';
export type { AuditEntry } from '../core/audit.js';
export type { FileRef } from '../core/files.js';
export type { Json, JsonObject } from '../core/json.js';
export type { Comment } from '../core/notes.js';
export type { OutsideResponse, ReportedMessage } from '../core/outside.js';
export type {
  ApprovalRequest,
  FormRequest,
  QuestionRequest,
  Round,
  RoundRequest as Request,
  RoundResponse as Response,
  UrlRequest,
} from '../core/round.js';
export type { Grant, Status, Task, TaskResponse, TaskState } from '../core/task.js';
export type { Usage } from '../core/transcript.js';
export {
  type AgentClient,
  type AuditFilter,
  connect,
  type EraseOptions,
  type InsightsFilter,
  type SubmitOptions,
  type TaskFilter,
  type WaitingTask,
} from './agent.js';
export type { InputContext, InputHandler } from './answerer.js';
export type { NewFile } from './api.js';
export { type ErrorCode, HoldpointError, LeftWaiting } from './errors.js';
export type { ConnectOptions } from './link.js';
export type { Answers, Asking } from './outside.js';
export type { RespondOptions } from './replies.js';
export type { Answer } from './requests.js';
export type { AskOptions, ResultOptions, TaskHandle, TaskResult, Transcript } from './task.js';
export { terminalInput } from './terminal/input.js';
