import type { InputContext } from '../../client/answerer.js';
import { LeftWaiting } from '../../client/errors.js';
import { statusIn } from '../../client/link.js';
import type { TaskHandle } from '../../client/task.js';
import { terminalInput } from '../../client/terminal/input.js';
import { dim } from '../../client/terminal/style.js';
import { mayAnswer } from '../../core/access.js';
import type { TaskEvent } from '../../core/api.js';
import { type FileRef, newAmong } from '../../core/files.js';
import type { Round, RoundRequest } from '../../core/round.js';
import { hasEnded, isAtRest, type Status, type TaskContext } from '../../core/task.js';
import { type Connection, shortId } from './connection.js';
import { EXIT, type Exit, exitFor } from './exit.js';
import { viewFiles } from './files.js';
import { remark, withScreen } from './screen.js';
import { Story } from './story.js';
import { viewFailure, viewHowToReply, viewOpenRequest, viewWaiting, withNames } from './views.js';

const IDLE = 'The task has not begun yet: it waits its turn, or no worker is running.';
const IDLE_MS = 5000;

export interface Manner {
  /** At a request: ask it here, wait for others to answer it, or stop. */
  onRequest: 'ask' | 'wait' | 'stop';
  /** Where the story goes. */
  stream: NodeJS.WriteStream;
}

/** Shows a task as it goes on. Leaving, at a prompt or between prompts, never harms the task. */
export async function follow(
  connection: Connection,
  task: TaskHandle,
  manner: Manner,
): Promise<Exit> {
  const story = new Story(task, manner.stream);
  const shown = new Set<string>();
  const given: FileRef[] = [];
  let context: TaskContext;
  let label: string | undefined;
  let idle: NodeJS.Timeout | undefined;

  async function onEvent(event: TaskEvent): Promise<void> {
    if (event.type === 'task') context = event.task;
    if (event.type === 'task') given.push(...newAmong(context.files ?? [], given));
    if (event.type === 'file') given.push(...newAmong([event.file], given));
    const status = statusIn(event);
    if (status) clearTimeout(idle);
    if (status?.state === 'submitted') idle = setTimeout(remark, IDLE_MS, IDLE).unref();
    await story.tell(event);
    if (status?.state === 'input-required') showRound(status.round);
    if (!status) return;
    const waiting = status.state === 'working' ? status.waiting : undefined;
    if (waiting && waiting.label !== label) story.say(dim(viewWaiting(waiting)));
    label = waiting?.label;
  }

  function showRound({ roundId, requests }: Round): void {
    for (const request of requests) {
      const asked =
        manner.onRequest === 'ask' && mayAnswer(request, connection.caller, context.caller.id);
      const isNew = !shown.has(`${roundId} ${request.key}`);
      shown.add(`${roundId} ${request.key}`);
      if (asked || !isNew) continue;
      const view = viewOpenRequest(
        connection,
        { task: context, roundId, trail: story.trail },
        request,
      );
      story.say(`\n${view}`, manner.onRequest === 'stop' ? process.stdout : manner.stream);
    }
  }

  async function onInput(request: RoundRequest, input: InputContext): Promise<void> {
    const { roundId, signal } = input;
    const mark = `${roundId} ${request.key} ${connection.caller.id}`;
    const respond: InputContext['respond'] = (answer) => {
      story.answeredHere.add(mark);
      return input.respond(answer);
    };
    story.endLine();
    await withScreen(() => terminalInput(withNames(request, story.trail), { ...input, respond }));
    if (signal.aborted || story.answeredHere.has(mark)) return;
    story.say(`\n${viewHowToReply(connection, { task: context, roundId }, request)}`);
    story.say(dim('Waiting for a reply from elsewhere. Ctrl-C leaves the task waiting.'));
  }

  async function untilAtRest(signal: AbortSignal): Promise<Status | undefined> {
    for await (const event of task.events({ signal })) {
      await onEvent(event);
      const status = statusIn(event);
      if (status && isAtRest(status)) return status;
    }
    return undefined;
  }

  const status = await unlessLeft(connection, task, (signal) =>
    manner.onRequest === 'stop'
      ? untilAtRest(signal)
      : task.result({ signal, onEvent, ...(manner.onRequest === 'ask' && { onInput }) }),
  );
  if (status?.state === 'completed') story.finish(status.response);
  else story.endLine();
  const made = given.filter(({ tool }) => tool);
  if (status && made.length > 0) story.say(`\n${viewFiles(connection, task.id, made)}`);
  if (status && hasEnded(status) && status.state !== 'completed') remark(viewFailure(status));
  if (status?.state === 'failed' && connection.interactive) {
    remark(
      `To go on from its last finished step: ${connection.command('retry', shortId(task.id))}`,
    );
  }
  return status ? exitFor(status) : EXIT.interrupted;
}

/** `undefined` if the person pressed Ctrl-C, who is then told how to come back. */
export async function unlessLeft<T>(
  connection: Connection,
  { id }: TaskHandle,
  wait: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  const interrupt = new AbortController();
  const leave = (): void => interrupt.abort(new LeftWaiting());
  process.once('SIGINT', leave);
  try {
    return await wait(interrupt.signal);
  } catch (error) {
    if (!(error instanceof LeftWaiting)) throw error;
    const back = connection.command('watch', id, ...(connection.interactive ? ['--ask'] : []));
    if (interrupt.signal.aborted && process.stderr.isTTY) process.stderr.write('\n');
    remark(`The task is not canceled. To come back to it:\n  ${back}`);
    return undefined;
  } finally {
    process.off('SIGINT', leave);
  }
}
