/**
 * A delegation to a remote agent is a task with no model. It starts the agent's task once, looks at it
 * from time to time, and puts its questions as rounds of its own, which rise like a sub-agent's.
 */

import { CancellationScope, proxyActivities } from '@temporalio/workflow';
import type { Activities } from '../../../activities/types.js';
import { termsOf } from '../../../src/core/call.js';
import type { ParentLink } from '../../../src/core/delegation.js';
import type { Inquiry } from '../../../src/core/pause.js';
import type {
  RemoteAnswers,
  RemoteCall,
  RemotePause,
  RemoteTask,
  RemoteView,
} from '../../../src/core/remote.js';
import type { Draft, RoundResponse } from '../../../src/core/round.js';
import type { Outcome, RemoteAgent } from '../../../src/core/task.js';
import { markdownLine } from '../../../src/core/text.js';
import { heartbeatTimeout } from '../../activity-options.js';
import { orElse } from '../activities.js';
import type { Run } from '../agent-loop.js';
import { stopIfCanceled } from '../guards.js';
import { outcomeUnknownRequest } from '../inquiries.js';

/** The time between two looks is this share of the time since anything changed, within these bounds. */
const LOOKS = { share: 0.2, leastMs: 500, mostMs: 300_000 };

/** An agent that still shows the same question this long after it took the answer is asking it again. */
const ASKS_AGAIN_MS = 60_000;

/** The remote agent's requests have its deadlines, and none of ours. */
const NO_DEADLINE = { onTimeout: 'continue' } as const;

const remote = (summary: string, maximumAttempts?: number): Activities =>
  proxyActivities<Activities>({
    summary,
    // The activities have timeouts of their own.
    startToCloseTimeout: '8 days',
    heartbeatTimeout,
    retry: { maximumAttempts, maximumInterval: '1 minute' },
  });

const { findRemote } = remote("Read the remote agent's card");
const { startRemote } = remote('Start the remote task', 1);
const { lookAtRemote } = remote('Look at the remote task');

export interface RemoteState {
  task?: RemoteTask;
  /** In milliseconds: when anything last changed, and when to look next. */
  changedAt: number;
  lookAt: number;
  /** Why it is not known whether the first message arrived, while a person is asked about that. */
  doubt?: string;
  /** What people are being asked. */
  asking?: RemotePause;
  /** Of that: the keys that they have answered, and the answers that the agent has yet to be sent. */
  given?: { keys: string[]; unsent: RemoteAnswers['responses'] };
  /** The pause that they were last asked, and what they said if that is yet to be delivered. */
  asked?: { id: string; at: number; answers?: RemoteAnswers };
  secrets: string[];
}

export class RemoteFollower {
  readonly #run: Run;
  readonly #state: RemoteState;
  readonly #agent: RemoteAgent;
  readonly #sending: NonNullable<ParentLink['sending']>;
  readonly #message: string;

  constructor(run: Run, message: string) {
    run.state.remote ??= { changedAt: Date.now(), lookAt: 0, secrets: [] };
    this.#run = run;
    this.#state = run.state.remote;
    this.#agent = run.task.remote as RemoteAgent;
    this.#sending = run.parent.terms?.sending as NonNullable<ParentLink['sending']>;
    this.#message = message;
  }

  async follow(): Promise<Outcome> {
    const state = this.#state;
    for (;;) {
      if (state.doubt) {
        const outcome = await this.#askToResend(state.doubt);
        if (outcome) return outcome;
      } else if (state.asking) await this.#ask(state.asking);
      else await this.#run.continuation.until(() => false, this.#nextLook());
      stopIfCanceled();

      const view = state.task ? await this.#look(state.asked?.answers) : await this.#start();
      if (view.type === 'ended') return this.#end(view);
      this.#takeIn(view);
    }
  }

  #call(): RemoteCall {
    const { artifact } = this.#sending;
    return { artifact, taskId: this.#run.task.taskId, secrets: this.#state.secrets };
  }

  /** The card is read first, so that an agent which is simply down never leaves a doubt. */
  async #start(): Promise<RemoteView> {
    const found = await findRemote(this.#call());
    if (found.type !== 'found') return found;
    stopIfCanceled();
    // A cancel waits for this, since only its result says which remote task to cancel.
    const view = await orElse(
      CancellationScope.nonCancellable(() =>
        startRemote(this.#call(), this.#run.task, this.#message),
      ),
      (cause): RemoteView => ({ type: 'unreachable', cause, maybeTaken: true }),
    );
    if (view.type === 'live')
      this.#run.publisher.publish(undefined, undefined, { remoteTask: view.task });
    if (view.type === 'unreachable' && view.maybeTaken && !found.dropsRepeats)
      this.#state.doubt = view.cause;
    return view;
  }

  #look(answers?: RemoteAnswers): Promise<RemoteView> {
    return lookAtRemote(this.#call(), this.#state.task as RemoteTask, answers);
  }

  #nextLook(): { wakeAt: number; summary: string } {
    const summary = `Before the next look at ${markdownLine(this.#agent.name, 60)}`;
    return { wakeAt: this.#state.lookAt, summary };
  }

  #planLook(): void {
    const { share, leastMs, mostMs } = LOOKS;
    const wait = Math.round(share * (Date.now() - this.#state.changedAt));
    this.#state.lookAt = Date.now() + Math.min(Math.max(wait, leastMs), mostMs);
  }

  #takeIn(view: Exclude<RemoteView, { type: 'ended' }>): void {
    const state = this.#state;
    if (view.type === 'unreachable') {
      if (!state.doubt) this.#show(`${this.#agent.name} cannot be reached: ${view.cause}`);
    } else {
      const { task, pause, refusal } = view;
      state.task = task;
      state.asked = refusal ? undefined : stillAnswered(state.asked, pause);
      if (pause && !state.asked) {
        state.asking = refusal ? withRefusal(pause, refusal) : pause;
        state.changedAt = Date.now();
      } else this.#show(view.label);
    }
    this.#planLook();
  }

  #show(label: string): void {
    const { state, publisher, parent } = this.#run;
    const { status } = state.published;
    if (status.state === 'working' && status.message === label) return;
    this.#state.changedAt = Date.now();
    const waiting = { tool: parent.terms?.tool ?? '', label, since: new Date().toISOString() };
    publisher.publish({ state: 'working', message: label, waiting });
  }

  /**
   * It goes on looking meanwhile, and withdraws what the agent no longer asks. Each answer is sent with
   * the next look, since its request may expire there while another is still open.
   */
  async #ask(pause: RemotePause): Promise<void> {
    const state = this.#state;
    state.given ??= { keys: [], unsent: {} };
    const { given } = state;
    const inquiries = pause.requests.map(
      (draft, at): Inquiry<{ at: number; response: RoundResponse } | null> => ({
        draft: { ...draft, remote: this.#agent },
        unanswered: null,
        withdrawn: null,
        interpret: (response) => ({ value: { at, response } }),
      }),
    );
    await this.#run.rounds.ask(inquiries, NO_DEADLINE, {
      onSettled: (value) => {
        if (!value) return;
        const request = pause.requests[value.at] as Draft;
        state.secrets.push(...sealedIn(request, value.response));
        given.keys.push(request.key);
        given.unsent = { ...given.unsent, [request.key]: value.response };
        state.changedAt = Date.now();
        state.lookAt = Date.now();
      },
      watch: {
        dueAt: () => state.lookAt,
        shouldWithdraw: async () => {
          const view = await this.#look(this.#unsent(pause));
          this.#planLook();
          if (view.type !== 'live') return view.type === 'ended';
          if (view.refusal || !view.pause || !asksTheRest(view.pause, pause, given.keys))
            return true;
          given.unsent = {};
          pause.id = view.pause.id;
          return false;
        },
      },
    });
    state.asked = { id: pause.id, at: Date.now(), answers: this.#unsent(pause) };
    state.asking = undefined;
    state.given = undefined;
    state.changedAt = Date.now();
  }

  #unsent({ id, roundId }: RemotePause): RemoteAnswers | undefined {
    const { keys = [], unsent: responses = {} } = this.#state.given ?? {};
    if (Object.keys(responses).length === 0) return undefined;
    const messageId = `${this.#run.task.taskId}-${this.#run.state.rounds.opened}-${keys.length}`;
    return { messageId, pause: { id, roundId }, responses };
  }

  /** Gives an outcome unless a person says that the message may be sent again. */
  async #askToResend(cause: string): Promise<Outcome | undefined> {
    const { name } = this.#agent;
    const { gate } = this.#sending;
    // The gate's deadline and preview were for the first message, and do not carry over.
    const terms = gate && { ...termsOf(gate), alsoExcluded: gate.alsoExcluded };
    const tool = this.#run.parent.terms?.tool ?? name;
    const draft = outcomeUnknownRequest(terms, {
      prompt: `The message to ${name} was cut off (${cause}), and may or may not have started a task there. Send it again?`,
      tool,
      args: { message: this.#message },
      decisions: ['approve', 'reject'],
      onApprove: `${name} gets the message again. If the first one arrived, it may do the work twice.`,
      onReject: 'The message is not sent again, and the agent is told that its outcome is unknown.',
    });
    const interpret = ({ action }: RoundResponse) => ({ value: action === 'approve' });
    const { values } = await this.#run.rounds.ask(
      [{ draft, unanswered: false, interpret }],
      this.#run.agent.patience,
    );
    this.#state.doubt = undefined;
    if (values[0]) return undefined;
    const message = `its outcome is unknown. The message was cut off, may have reached ${name}, and was not sent again`;
    return { state: 'failed', message };
  }

  #end({ outcome, files }: Extract<RemoteView, { type: 'ended' }>): Outcome {
    const facts = files.map((file) => ({ type: 'file.added', file }) as const);
    if (files.length > 0) this.#run.publisher.publish(undefined, { facts }, { files });
    return outcome;
  }
}

/** Whether the agent asks what it did `before`, but for requests that have been `answered`. */
function asksTheRest(now: RemotePause, before: RemotePause, answered: string[]): boolean {
  if (now.roundId === undefined) return now.id === before.id;
  const open = ({ requests }: RemotePause): string =>
    JSON.stringify(requests.map(({ key }) => key).filter((key) => !answered.includes(key)));
  return now.roundId === before.roundId && open(now) === open(before);
}

function sealedIn(request: Draft, response: RoundResponse): string[] {
  if (request.kind !== 'form' || response.action !== 'accept') return [];
  const values = (request.secrets ?? []).map((field) => response.content?.[field]);
  return values.filter((each) => typeof each === 'string');
}

/** An agent may show a pause for a while after it has taken the answers. That is no new question. */
function stillAnswered(asked: RemoteState['asked'], pause?: RemotePause): RemoteState['asked'] {
  if (!asked || asked.id !== pause?.id) return undefined;
  // Another Holdpoint may only have queued them, and gives its verdict when they are sent again.
  if (pause.roundId !== undefined) return asked;
  if (asked.answers) return { id: asked.id, at: Date.now() };
  return Date.now() < asked.at + ASKS_AGAIN_MS ? asked : undefined;
}

function withRefusal(pause: RemotePause, refusal: string): RemotePause {
  const requests = pause.requests.map((request) => ({
    ...request,
    prompt: `${request.prompt}\n\nThe last answer was refused: ${refusal}`,
  }));
  return { ...pause, requests };
}
