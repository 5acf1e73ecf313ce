/** `holdpoint/testing`: run an agent in a test, under any test runner. */

export { startAgent, type TestAgent, type TestAgentOptions } from './agent.js';
export { PlanError, type Step } from './plan.js';
export type { RunOptions, TestRun, ToolCall } from './run.js';
