import type { Headers, WorkflowInterceptors } from '@temporalio/workflow';
import { TRACE_HEADER } from '../src/core/protocol.js';

/** Puts each activity in the trace of the request that last moved the task: its start, or a reply. */
export function interceptors(): WorkflowInterceptors {
  let latest: Headers = {};

  function keep<Input extends { headers: Headers }, T>(input: Input, next: (input: Input) => T): T {
    const header = input.headers[TRACE_HEADER];
    if (header) latest = { [TRACE_HEADER]: header };
    return next(input);
  }

  function pass<Input extends { headers: Headers }, T>(input: Input, next: (input: Input) => T): T {
    return next({ ...input, headers: { ...input.headers, ...latest } });
  }

  return {
    inbound: [{ execute: keep, handleSignal: keep }],
    outbound: [{ scheduleActivity: pass, scheduleLocalActivity: pass }],
  };
}
