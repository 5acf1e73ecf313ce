/** The story around an outside agent's request: its other requests in the context, and what it said in between. */

import { useQueries, useQuery } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { reportedIn, SPEAKERS } from '../../client/task-text.js';
import type { TaskDetail } from '../../core/api.js';
import { describeEntry } from '../../core/audit-text.js';
import { displayName } from '../../core/caller.js';
import type { ReportedMessage } from '../../core/outside.js';
import { Link } from '../data/address.js';
import { api, REFETCH_MS } from '../data/client.js';
import { Text } from '../text/text.js';
import { StateBadge } from '../ui/badges.js';
import { Notice } from '../ui/notice.js';
import { Ago } from '../ui/time.js';

/** How many of the context's requests are shown, and how many messages before each. */
const STEPS = 20;
const MESSAGES = 8;

const TOLD = ['input.requested', 'input.answered', 'input.expired', 'outcome.reported'];

export function Timeline({ task }: { task: TaskDetail }): ReactNode {
  const { taskId, contextId, caller } = task;
  const list = useQuery({
    queryKey: ['tasks', 'timeline', caller.id, contextId],
    queryFn: ({ signal }) =>
      api.listTasks({ contextId, caller: caller.id, pageSize: STEPS }, { signal }),
    refetchInterval: REFETCH_MS,
  });
  const others = useQueries({
    queries: (list.data?.tasks ?? [])
      .filter((other) => other.outside === 'request' && other.taskId !== taskId)
      .map(({ taskId, status }) => ({
        queryKey: ['step', taskId, status.at],
        queryFn: () => api.getTask(taskId),
      })),
  });
  const steps = [task, ...others.flatMap(({ data }) => data ?? [])].sort((a, b) =>
    a.createdAt.localeCompare(b.createdAt),
  );
  const error = [list, ...others].find((query) => query.error)?.error;

  return (
    <section aria-labelledby="timeline">
      <header className="section-head">
        <h2 id="timeline">Timeline</h2>
        {list.data?.nextPageToken && <p className="hint">The latest {STEPS} requests</p>}
      </header>
      <div className="stack">
        <p className="hint">
          <Text>{displayName(caller)}</Text> runs elsewhere, and acts on the answers itself.
          Holdpoint cannot check what it tells of its conversation, or of what it then did.
        </p>
        {error && <Notice>Its other requests cannot be read just now. {error.message}</Notice>}
        <ol className="timeline">
          {steps.map((step, at) => (
            <Step key={step.taskId} step={step} before={steps[at - 1]} isOpen={step === task} />
          ))}
        </ol>
      </div>
    </section>
  );
}

function Step(props: { step: TaskDetail; before?: TaskDetail; isOpen: boolean }): ReactNode {
  const { step, before, isOpen } = props;
  const [whole, setWhole] = useState(false);
  const messages = newIn(reportedIn(step), before ? reportedIn(before) : []);
  const skipped = whole ? 0 : Math.max(0, messages.length - MESSAGES);
  const lines = step.trail.filter(({ type }) => TOLD.includes(type)).entries();
  const title = <Text>{step.title}</Text>;
  return (
    <li aria-current={isOpen ? 'step' : undefined}>
      <p className="facts">
        <strong>{isOpen ? title : <Link href={`/tasks/${step.taskId}`}>{title}</Link>}</strong>
        <StateBadge state={step.status.state} />
        <Ago at={step.createdAt} />
      </p>
      {messages.length > 0 && (
        <div className="framed">
          <p className="caption">The conversation, on the agent's own word</p>
          {skipped > 0 && (
            <button type="button" className="small" onClick={() => setWhole(true)}>
              Show {skipped} earlier
            </button>
          )}
          <dl>
            {[...messages.entries()].slice(skipped).map(([place, { role, text }]) => (
              <div key={place}>
                <dt>{SPEAKERS[role]}</dt>
                <dd>
                  <Text>{text}</Text>
                </dd>
              </div>
            ))}
          </dl>
        </div>
      )}
      {[...lines].map(([place, entry]) => (
        <p key={place} data-type={entry.type}>
          <Text>{describeEntry(entry)}</Text>
        </p>
      ))}
    </li>
  );
}

/** An agent sends its whole conversation each time, so only what the step before lacked is shown. */
function newIn(messages: ReportedMessage[], earlier: ReportedMessage[]): ReportedMessage[] {
  const first = messages.findIndex(
    ({ role, text }, at) => role !== earlier[at]?.role || text !== earlier[at].text,
  );
  return first < 0 ? [] : messages.slice(first);
}
