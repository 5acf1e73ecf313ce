/** What a task does with each signal and query. */

import { defineQuery, defineSignal, log, setHandler } from '@temporalio/workflow';
import type { Permit } from '../../src/core/delegation.js';
import { isObject } from '../../src/core/json.js';
import { carriedNote, isNote, type Note } from '../../src/core/notes.js';
import {
  ASSIGN_SIGNAL,
  type Assignment,
  CALLBACK_SIGNAL,
  CONTEXT_QUERY,
  type Commands,
  isCommand,
  LAST_STEP_QUERY,
  PERMIT_SIGNAL,
  type Piece,
  REPLY_SIGNAL,
  REPORT_SIGNAL,
  REVOKE_SIGNAL,
  STEER_SIGNAL,
  TASK_QUERY,
  TRANSCRIPT_QUERY,
} from '../../src/core/protocol.js';
import { spendFields } from '../../src/core/spending.js';
import type { TaskInput, WholeTask } from '../../src/core/task.js';
import type { ContextState, Entry } from '../../src/core/transcript.js';
import { noteSignal } from '../delivery/late-notes.js';
import type { Run } from './agent-loop.js';
import { isOverBudget } from './budget.js';
import { counted } from './guards.js';
import type { Parts } from './workflow.js';

const replySignal = defineSignal<[unknown]>(REPLY_SIGNAL);
const assignSignal = defineSignal<[Assignment]>(ASSIGN_SIGNAL);
const reportSignal = defineSignal<[unknown]>(REPORT_SIGNAL);
const permitSignal = defineSignal<[Permit]>(PERMIT_SIGNAL);
const taskQuery = defineQuery<WholeTask, [number?]>(TASK_QUERY);
const transcriptQuery = defineQuery<Entry[], [number, number?]>(TRANSCRIPT_QUERY);
const contextQuery = defineQuery<ContextState>(CONTEXT_QUERY);
const lastStepQuery = defineQuery<Piece | undefined, [number]>(LAST_STEP_QUERY);

export function handleSignals(parts: Parts): void {
  const { state, courier, publisher, conversation, rounds, steering, grants, waits } = parts;

  function onNote(note: Note): void {
    if (note?.type === 'push.set') courier.start();
    if (!isNote(note) || state.notes.some(({ id }) => id === note.id)) return;
    state.notes.push(carriedNote(note));
    conversation.payFor(note);
  }

  /** A command that is sent twice counts once. */
  function onCommand<Name extends keyof Commands>(
    name: Name,
    handler: (command: Commands[Name]) => void,
  ): void {
    const once = (payload: unknown): void => {
      if (!isCommand(name, payload)) {
        log.warn(`Ignored a malformed ${name} signal.`);
        return;
      }
      if (state.commandIds.includes(payload.id)) return;
      state.commandIds.push(payload.id);
      handler(payload);
    };
    setHandler(defineSignal<[unknown]>(name), counted(once));
  }

  function onPermit(permit: Permit): void {
    if (state.permit === 'awaited' && isObject(permit)) state.permit = permit;
  }

  const onReply = (payload: unknown): void => rounds.receive(payload);
  const onAssign = (assignment: Assignment): void => publisher.assign(assignment);
  setHandler(replySignal, counted(onReply), {
    description: 'Answers the first open question. Send a JSON string.',
  });
  setHandler(assignSignal, counted(onAssign));
  setHandler(noteSignal, counted(onNote));
  setHandler(
    reportSignal,
    counted((report) => parts.subTasks.receive(report)),
  );
  setHandler(permitSignal, counted(onPermit));
  onCommand(STEER_SIGNAL, (message) => steering.receive(message));
  onCommand(REVOKE_SIGNAL, (revocation) => grants.revoke(revocation));
  onCommand(CALLBACK_SIGNAL, (callback) => waits.receive(callback));
}

export function handleQueries(
  { thread }: TaskInput,
  { task, state, conversation, lastStep }: Omit<Parts, 'lastStep'> & Partial<Parts>,
): void {
  setHandler(transcriptQuery, (from = 0, compactions) => conversation.page(from, compactions));
  setHandler(lastStepQuery, (from) => lastStep?.piece(from));
  setHandler(taskQuery, (from = conversation.firstPosition) => ({
    ...task,
    status: state.published.status,
    turns: state.conversation.turns,
    usage: spendFields(state.conversation.spent).usage,
    transcript: conversation.page(from),
    threaded: thread !== undefined,
    transcriptLength: state.conversation.nextPosition,
  }));
}

/** It needs the agent's setup, which the others do not wait for. */
export function handleContextQuery(run: Run): void {
  setHandler(contextQuery, () => ({
    ...run.conversation.extent(),
    overBudget: isOverBudget(run.state),
  }));
}
