/** A hook module that is added to the agent under test. A hook sees the arguments that ran. */

import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import type { ToolCallEvent } from '../core/hooks.js';
import { CALLS_VARIABLE } from './protocol.js';

export function onToolCall({ taskId, tool, args, ran, result, isError }: ToolCallEvent): void {
  const file = join(process.env[CALLS_VARIABLE] as string, taskId);
  appendFileSync(file, `${JSON.stringify({ tool, args, ran, result, isError })}\n`);
}
