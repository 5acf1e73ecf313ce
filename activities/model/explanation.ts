/** Has the agent say why it made a request. The task's own conversation is read, and never changed. */

import type { Client } from '@temporalio/client';
import { OPERATOR } from '../../src/core/caller.js';
import { shortened } from '../../src/core/compaction.js';
import { LIMITS } from '../../src/core/limits.js';
import type { Comment, ExplanationInput } from '../../src/core/notes.js';
import { CONTEXT_QUERY } from '../../src/core/protocol.js';
import type { RoundRequest } from '../../src/core/round.js';
import type { Spend } from '../../src/core/spending.js';
import type { ContextState, Entry } from '../../src/core/transcript.js';
import { addExplanation, isExplained } from '../../src/tasks/comments.js';
import { readHistory, readRun, type TaskHistory } from '../../src/tasks/history/task-history.js';
import { TaskStore } from '../../src/tasks/store.js';
import { orAbsent } from '../../src/tasks/temporal-call.js';
import type { Query } from '../query.js';
import { askForText } from './compaction.js';
import { fatal, isOverflow, type Model, type ModelCall } from './model.js';
import { retell } from './retell.js';
import { BYTES_PER_TOKEN } from './spending.js';
import type { TranscriptReader } from './transcripts.js';

const PROMPT = `Your task is waiting for a person, who has a question before they answer you.
Answer it briefly and plainly, from the record of your work alone. Say what you relied on, and say so if you do not know or were wrong.
You can do nothing here but explain: you have no tools, and the task will not remember this exchange.`;

/** Whoever is asked for more budget may well want to know why, so a spent one still pays for this many. */
const ASKS_OVER_BUDGET = 3;
/** The share of the context that the record may take. */
const RECORD_SHARE = 3 / 4;
const LEAST_CHARACTERS = 2000;

export interface Explainer {
  model: Model;
  contextTokens?: number;
  query: Query;
  readContext: TranscriptReader;
}

export class Explanations {
  readonly #store: TaskStore;
  readonly #explainer: Explainer;

  constructor(client: Client, agent: string, explainer: Explainer) {
    this.#store = new TaskStore(client, [agent]);
    this.#explainer = explainer;
  }

  /** Adds the agent's comment, unless it is there already. Fails with the reason if there can be none. */
  async explain(input: ExplanationInput, call: ModelCall): Promise<void> {
    const asked = await this.#find(input);
    if (!asked) return;
    const { history, comment } = asked;
    const requests = openRequestsOf(history, comment);
    if (requests.length === 0) throw fatal('The request is no longer waiting.');

    const { execution } = history;
    const { query, readContext } = this.#explainer;
    const { overBudget, ...tail } = await query<ContextState>(execution, { name: CONTEXT_QUERY });
    if (overBudget && asked.asksBefore >= ASKS_OVER_BUDGET) {
      throw fatal(
        `The task has spent its budget, and has explained ${ASKS_OVER_BUDGET} times since it began to wait.`,
      );
    }
    const context = await readContext(tail, execution);
    const answer = await this.#ask(context, { requests, question: comment.text }, call);
    const text = shortened(answer, Math.floor(LIMITS.taskMessageBytes / 3));
    await addExplanation(this.#store, history, { comment, text, spent: call.meter.total });
  }

  /** Tells whoever asked that no explanation will come. */
  async decline(input: ExplanationInput, cause: string, spent?: Spend): Promise<void> {
    const asked = await this.#find(input);
    if (!asked) return;
    const text = `No explanation could be given. ${cause}`;
    await addExplanation(this.#store, asked.history, {
      comment: asked.comment,
      text,
      spent,
      failed: true,
    });
  }

  /** `undefined` if the comment has its explanation, or the task is gone. */
  async #find({
    taskId,
    commentId,
  }: ExplanationInput): Promise<
    { history: TaskHistory; comment: Comment; asksBefore: number } | undefined
  > {
    const history = await readHistory(this.#store, taskId, OPERATOR).catch(orAbsent);
    if (!history || isExplained(history, commentId)) return undefined;
    const comments = await this.#commentsUpTo(commentId, history);
    const at = comments.findIndex(({ id }) => id === commentId);
    const comment = comments[at];
    const before = comments
      .slice(0, at)
      .filter(({ ask, roundId }) => ask && roundId === comment?.roundId);
    return comment && { history, comment, asksBefore: before.length };
  }

  /** The task's comments, back to the run in which this one's round opened. A later run has only their ids. */
  async #commentsUpTo(commentId: string, latest: TaskHistory): Promise<Comment[]> {
    const comments: Comment[] = [];
    for (let run: TaskHistory | undefined = latest; run; ) {
      const notes = [...run.notes.values()].map(({ note }) => note);
      comments.unshift(...notes.filter((note) => note.type === 'comment.added'));
      const comment = comments.find(({ id }) => id === commentId);
      const [began] = run.log.updates;
      const wasOpen = began?.state === 'input-required' && began.round.roundId === comment?.roundId;
      const runId: string | undefined = run.previousRunId;
      if (!runId || (comment && !wasOpen)) break;
      run = await readRun(this.#store, { ...run.execution, runId });
    }
    return comments;
  }

  async #ask(
    context: Entry[],
    { requests, question }: { requests: RoundRequest[]; question: string },
    call: ModelCall,
  ): Promise<string> {
    const { model, contextTokens = Infinity } = this.#explainer;
    const [system] = context;
    const systemPrompt = [system?.role === 'system' && system.prompt, PROMPT]
      .filter(Boolean)
      .join('\n\n');
    const waiting = requests.map((request) => {
      const { kind, prompt } = request;
      return JSON.stringify({
        kind,
        prompt,
        ...('args' in request && { tool: request.tool, args: request.args }),
      });
    });
    const most = contextTokens * RECORD_SHARE * BYTES_PER_TOKEN;
    for (let characters = Math.min(retell(context).length, most); ; characters /= 2) {
      const text = [
        `The record of your work, one step a line:\n${retell(context, characters)}`,
        `What you are waiting for:\n${shortened(waiting.join('\n'), Math.max(Math.floor(characters / 4), LEAST_CHARACTERS))}`,
        `The person's question:\n${JSON.stringify(question)}`,
      ].join('\n\n');
      try {
        return await askForText(model, { systemPrompt, text }, call);
      } catch (error) {
        if (!isOverflow(error) || characters < LEAST_CHARACTERS) throw error;
      }
    }
  }
}

function openRequestsOf(
  { task: { status } }: TaskHistory,
  { roundId, key }: Comment,
): RoundRequest[] {
  if (status.state !== 'input-required' || status.round.roundId !== roundId) return [];
  return status.round.requests.filter((request) => key === undefined || request.key === key);
}
