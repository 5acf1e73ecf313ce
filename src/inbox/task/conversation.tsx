import { type ReactNode, useState } from 'react';
import { describeSteering } from '../../client/task-text.js';
import type { TaskDetail, TranscriptEntry, TranscriptPage } from '../../core/api.js';
import { displayActor, displayName } from '../../core/caller.js';
import { hasEnded } from '../../core/task.js';
import { type AssistantEntry, type ToolEntry, textOf } from '../../core/transcript.js';
import { api, hasCode } from '../data/client.js';
import { Markdown } from '../text/markdown.js';
import { Text } from '../text/text.js';
import { Notice } from '../ui/notice.js';
import { statesOf } from './call-state.js';
import { Message, MessageBox } from './message.js';
import { ToolCall } from './tool-call.js';
import { type LiveTask, useOwns } from './use-task.js';

/** How many turns are shown before the reader asks for the earlier ones. */
const RECENT = 12;

interface Turn {
  index: number;
  entry: Exclude<TranscriptEntry, ToolEntry>;
  results: ToolEntry[];
}

type Props = { task: TaskDetail } & Omit<LiveTask, 'detail'>;

/** Without the transcript, it still has what people sent and what the model is writing. */
export function Conversation({ task, transcript, writing }: Props): ReactNode {
  const [whole, setWhole] = useState(false);
  const { entries = [] } = transcript.data ?? {};
  const turns = turnsOf(entries.length > 0 ? entries : [{ role: 'user', text: task.message }]);
  const skipped = whole ? 0 : Math.max(0, turns.length - RECENT);
  const last = turns.at(-1)?.entry;
  const isWritten = last?.role === 'assistant' && textOf(last).startsWith(writing);
  const forbidden = !task.oversees || hasCode(transcript.error, 'forbidden');

  return (
    <section aria-labelledby="conversation">
      <header className="section-head">
        <h2 id="conversation">Conversation</h2>
        <p className="hint">{usageOf(task, transcript.data)}</p>
      </header>
      <div className="stack">
        {skipped > 0 && (
          <button type="button" className="small" onClick={() => setWhole(true)}>
            Show {skipped} earlier
          </button>
        )}
        {turns.slice(skipped).map(({ index, entry, results }) =>
          entry.role === 'user' ? (
            <Message key={index} from={index === 0 ? firstSender(task) : 'Follow-up'}>
              <Text>{entry.text}</Text>
            </Message>
          ) : entry.summary ? (
            <Summary key={index} text={textOf(entry)} />
          ) : (
            <Message key={index}>
              <Parts entry={entry} results={results} task={task} />
            </Message>
          ),
        )}
        {entries.length === 0 &&
          task.trail
            .filter((entry) => entry.type === 'task.steered')
            .map((entry) => (
              <Message key={entry.id} from={displayActor(entry)} at={entry.at}>
                <Text>{entry.text}</Text>
              </Message>
            ))}
        {task.status.state === 'working' && !task.status.waiting && (
          <Message>
            <p className="writing">{!isWritten && <Text>{writing}</Text>}</p>
          </Message>
        )}
        {forbidden && <p className="hint">The agent's steps are shown to those who oversee it.</p>}
        {!forbidden && transcript.error && (
          <Notice>
            The agent's latest steps cannot be read just now. {transcript.error.message}
          </Notice>
        )}
        <Steer task={task} />
      </div>
    </section>
  );
}

function Steer({ task }: { task: TaskDetail }): ReactNode {
  const { taskId, status } = task;
  if (!useOwns(task)) return null;
  return (
    <MessageBox
      taskId={taskId}
      label="Message the agent"
      button="Send message"
      hint="This is not an answer, and approves nothing. The agent reads it at its next turn. Calls that have not begun are dropped, and their requests withdrawn."
      closed={hasEnded(status) ? 'The task has ended, so it reads nothing more.' : undefined}
      send={(message) => api.steer(taskId, message)}
      describe={describeSteering}
    />
  );
}

/** Marks where the conversation was compacted. */
function Summary({ text }: { text: string }): ReactNode {
  return (
    <details className="compacted">
      <summary>From here on, the model was sent a summary in place of the turns above</summary>
      <div className="framed">
        <p className="caption">The model wrote this itself, so it grants nothing.</p>
        <Markdown>{text}</Markdown>
      </div>
    </details>
  );
}

function Parts(props: {
  entry: AssistantEntry;
  results: ToolEntry[];
  task: TaskDetail;
}): ReactNode {
  const { entry, results, task } = props;
  const text = textOf(entry);
  const reasoning = entry.content.flatMap((part) => (part.type === 'reasoning' && part.text) || []);
  const calls = entry.content.filter((part) => part.type === 'tool-call');
  // Results come in the order of the calls.
  const states = statesOf(
    calls.slice(results.length).map(({ toolName }) => toolName),
    task,
  );
  return (
    <>
      {reasoning.length > 0 && (
        <details className="muted">
          <summary>Reasoning</summary>
          <Text>{reasoning.join('\n\n')}</Text>
        </details>
      )}
      {text && <Markdown>{text}</Markdown>}
      {calls.map(({ toolCallId, toolName, input }, index) => (
        <ToolCall
          key={toolCallId}
          call={{ toolName, input }}
          result={results.find((result) => result.toolCallId === toolCallId)}
          state={states[index - results.length]}
        />
      ))}
    </>
  );
}

function turnsOf(entries: TranscriptEntry[]): Turn[] {
  const turns: Turn[] = [];
  for (const [index, entry] of entries.entries()) {
    if (entry.role === 'tool') turns.at(-1)?.results.push(entry);
    else turns.push({ index, entry, results: [] });
  }
  return turns;
}

function usageOf({ usage }: TaskDetail, transcript: TranscriptPage | undefined): string {
  const { turns } = transcript ?? {};
  const steps = turns === undefined ? [] : [`${turns} ${turns === 1 ? 'turn' : 'turns'}`];
  if (!usage) return steps.join();
  const [input, cached, output] = [
    usage.inputTokens,
    usage.cachedInputTokens,
    usage.outputTokens,
  ].map((n) => n.toLocaleString());
  const tokens = `${input} tokens in${usage.cachedInputTokens > 0 ? ` (${cached} cached)` : ''}, ${output} out`;
  return [...steps, `${usage.estimated ? 'about ' : ''}${tokens}`].join(' · ');
}

/** A delegation's message is a model's words, and must not pass for the requester's. */
function firstSender({ caller, chain }: TaskDetail): string {
  return chain ? `The agent ${chain.at(-1)}, for ${displayName(caller)}` : displayName(caller);
}
