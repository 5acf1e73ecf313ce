import { CancellationScope, getExternalWorkflowHandle } from '@temporalio/workflow';
import { actedBy } from '../../../src/core/caller.js';
import type { Notice, ParentLink, Report } from '../../../src/core/delegation.js';
import type { CountedResponse } from '../../../src/core/judge.js';
import { REPORT_SIGNAL } from '../../../src/core/protocol.js';
import type { Reply } from '../../../src/core/reply.js';
import { hideSecrets } from '../../../src/core/round.js';
import type { News } from '../../../src/core/snapshot.js';
import { addSpend, type Spend } from '../../../src/core/spending.js';
import { hasEnded, type TaskInput } from '../../../src/core/task.js';
import type { WorkflowState } from '../state.js';
import type { WatcherHandle } from './watcher.js';

/** What a task has spent, with all that it has delegated to. */
export function spentInTree({ conversation, turn }: WorkflowState): Spend {
  const below = [conversation.spentBelow, ...(turn?.delegated ?? []).map(({ spent }) => spent)];
  return below.reduce<Spend>((sum, each) => (each ? addSpend(sum, each) : sum), conversation.spent);
}

/** Keeps a task's parent told, by one signal at a time so that they arrive in order. With no parent, it does nothing. */
export class Parent {
  readonly terms: ParentLink | undefined;
  readonly #input: TaskInput;
  readonly #state: WorkflowState;
  readonly #watcher: WatcherHandle;
  /** Absent while the parent knows all. */
  #untold: Notice[] | undefined;
  #sending: Promise<void> | undefined;

  constructor(input: TaskInput, state: WorkflowState, watcher: WatcherHandle) {
    this.terms = input.parent;
    this.#input = input;
    this.#state = state;
    this.#watcher = watcher;
  }

  get isBehind(): boolean {
    return this.#sending !== undefined;
  }

  /** Reports the task's status and spending, as they are once the current step has been made. */
  tell(...notices: Notice[]): void {
    const { parentId } = this.#input;
    if (!parentId) return;
    this.#untold = [...(this.#untold ?? []), ...notices];
    this.#sending ??= CancellationScope.nonCancellable(() => this.#send(parentId));
  }

  /** Reports what the task has published of its own round. */
  tellOf({ verdict, facts = [] }: Omit<News, 'at'>): void {
    const { taskId } = this.#input;
    const notices = facts.flatMap((fact): Notice[] => {
      if (fact.type !== 'input.expired' && fact.type !== 'input.withdrawn') return [];
      const type = fact.type === 'input.expired' ? 'expired' : 'withdrawn';
      return [{ ...fact, type, taskId }];
    });
    if (verdict) notices.push({ type: 'verdict', taskId, verdict });
    if (notices.length > 0) this.tell(...notices);
  }

  tellOfAnswer({ request, response, settledBy }: CountedResponse, reply: Reply): void {
    const { roundId, actor, receivedAt: at } = reply;
    const answer = { by: actedBy(actor), at, response: hideSecrets(request, response) };
    const { taskId } = this.#input;
    this.tell({ type: 'answered', taskId, roundId, key: request.key, answer, settledBy });
  }

  async untilTold(): Promise<void> {
    await this.#sending;
  }

  async #send(parentId: string): Promise<void> {
    // A parent that has had a report relies on hearing of the end.
    await this.#watcher.start();
    const { taskId } = this.#input;
    for (let notices = this.#untold; notices; notices = this.#untold) {
      this.#untold = undefined;
      const { status } = this.#state.published;
      if (hasEnded(status)) break;
      const report: Report = { taskId, status, spent: spentInTree(this.#state), notices };
      // It fails if the parent has closed, whose watcher then cancels this task.
      await getExternalWorkflowHandle(parentId)
        .signal(REPORT_SIGNAL, report)
        .catch(() => {});
    }
    this.#sending = undefined;
  }
}
