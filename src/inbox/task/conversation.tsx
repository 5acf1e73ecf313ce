import { Bot, UserRound } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { TaskDetail, TranscriptEntry, TranscriptPage } from '../../core/api.js';
import { displayName } from '../../core/caller.js';
import { type AssistantEntry, type ToolEntry, textOf } from '../../core/transcript.js';
import { hasCode } from '../data/client.js';
import { Markdown } from '../text/markdown.js';
import { Text } from '../text/text.js';
import { Notice } from '../ui/notice.js';
import { Ago } from '../ui/time.js';
import { statesOf } from './call-state.js';
import { ToolCall } from './tool-call.js';
import type { LiveTask } from './use-task.js';

/** How many turns are shown before the reader asks for the earlier ones. */
const RECENT = 12;

interface Turn {
  index: number;
  entry: Exclude<TranscriptEntry, ToolEntry>;
  results: ToolEntry[];
}

type Props = { task: TaskDetail } & Omit<LiveTask, 'detail'>;

/** Without the transcript, it still has the first message and what the model is writing. */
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
        {transcript.data && <p className="hint">{usageOf(transcript.data)}</p>}
      </header>
      <div className="stack">
        {skipped > 0 && (
          <button type="button" className="small" onClick={() => setWhole(true)}>
            Show {skipped} earlier
          </button>
        )}
        {turns.slice(skipped).map(({ index, entry, results }) =>
          entry.role === 'user' ? (
            <Message key={index} from={index === 0 ? displayName(task.caller) : 'Follow-up'}>
              <Text>{entry.text}</Text>
            </Message>
          ) : (
            <Message key={index}>
              <Parts entry={entry} results={results} task={task} />
            </Message>
          ),
        )}
        {task.status.state === 'working' && (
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
      </div>
    </section>
  );
}

/** With no `from`, it is the agent's. */
export function Message({
  from,
  at,
  children,
}: {
  from?: string;
  at?: string;
  children: ReactNode;
}): ReactNode {
  return (
    <div className="message" data-agent={!from}>
      <span className="avatar">{from ? <UserRound /> : <Bot />}</span>
      <div>
        <p className="label">
          <Text>{from ?? 'Agent'}</Text>{' '}
          {at && (
            <span className="hint">
              <Ago at={at} />
            </span>
          )}
        </p>
        {children}
      </div>
    </div>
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

function usageOf({ turns, usage }: TranscriptPage): string {
  const [input, output] = [usage.inputTokens, usage.outputTokens].map((n) => n.toLocaleString());
  return `${turns} ${turns === 1 ? 'turn' : 'turns'} · ${input} tokens in, ${output} out`;
}
