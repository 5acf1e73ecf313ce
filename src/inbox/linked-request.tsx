/** The page that the link in an email opens: the card of one request, for one person, with no sign-in. */

import { useIsMutating, useQuery } from '@tanstack/react-query';
import { CircleCheck, Link2Off } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';
import { commentsOf } from '../client/task-text.js';
import type { Session, TaskDetail } from '../core/api.js';
import { describeResponse } from '../core/audit-text.js';
import { displayName } from '../core/caller.js';
import type { Round, RoundRequest, RoundResponse } from '../core/round.js';
import { asksAgainAfterEdit } from '../core/round.js';
import { api, hasCode, INBOX, isTransient, queries, RETRY_MS } from './data/client.js';
import { SessionContext } from './data/session.js';
import { RequestCard } from './request/request-card.js';
import { Text } from './text/text.js';
import { Empty, Failure, Loading } from './ui/states.js';

/** No stream tells this page of changes. */
const REFETCH_MS = 10_000;

type LinkedRequest = Session & { task: TaskDetail };

export function LinkedRequestPage({ taskId }: { taskId: string }): ReactNode {
  const query = useQuery({
    queryKey: ['task', taskId],
    async queryFn(): Promise<LinkedRequest> {
      const [session, task] = await Promise.all([api.session(), api.getTask(taskId)]);
      return { ...session, task };
    },
    refetchInterval({ state: { data, error } }) {
      if (error) return isTransient(error) && RETRY_MS;
      const comments = data ? commentsOf(data.task) : [];
      return comments.at(-1)?.ask ? RETRY_MS : REFETCH_MS;
    },
  });
  const { data, error } = query;
  const answer = useOwnAnswer();
  const isSending = useIsMutating() > 0;
  const [dismissed, setDismissed] = useState(false);
  const ended = hasCode(error, 'closed');

  const inbox = (
    <a className="button" href={taskId.startsWith('tsk_') ? `${INBOX}/tasks/${taskId}` : INBOX}>
      Open the inbox
    </a>
  );
  if (data && ended && answer) {
    const { request } = shownIn(data);
    const again = answer.action === 'edit' && asksAgainAfterEdit(request);
    return (
      <main className="alone" aria-live="polite">
        <Empty icon={CircleCheck} title="Your answer was recorded">
          <Text>
            {`You ${describeResponse(request, answer)}. ${again ? 'The changed call needs approvals of its own.' : 'You can close this page.'}`}
          </Text>
        </Empty>
      </main>
    );
  }
  const isRefused = hasCode(error, 'unauthenticated', 'forbidden');
  if (isRefused || (ended && (!data || dismissed))) {
    return (
      <main className="alone">
        <Empty icon={Link2Off} title="This link no longer works" action={inbox}>
          <Text>{error?.message ?? ''}</Text>
        </Empty>
      </main>
    );
  }
  if (!data) {
    return (
      <main className="alone">
        {error ? <Failure title="Cannot show the request" query={query} /> : <Loading />}
      </main>
    );
  }
  return <Card linked={data} open={!ended || isSending} onDismiss={() => setDismissed(true)} />;
}

function Card(props: { linked: LinkedRequest; open: boolean; onDismiss(): void }): ReactNode {
  const { linked, open, onDismiss } = props;
  const { caller, task } = linked;
  const shown = shownIn(linked);
  // A link that has ended is not told how, so the card must claim nothing about the task or its quorum.
  const card = open
    ? { task, shown }
    : {
        task: { ...task, status: { state: 'working' as const, at: task.status.at } },
        shown: { ...shown, request: { ...shown.request, quorum: 1 } },
      };
  return (
    <SessionContext value={{ ...linked, agents: [] }}>
      <main className="page linked">
        <header className="stack">
          <p className="brand">
            <span className="logo" />
            <Text>{task.agent}</Text>
          </p>
          <h1>
            <Text>{task.title}</Text>
          </h1>
          <p className="muted">
            <Text>{`Started by ${displayName(task.caller)}. You answer as ${displayName(caller)}.`}</Text>
          </p>
        </header>
        <RequestCard {...card} open={open} steady folded={false} onFold={onDismiss} />
      </main>
    </SessionContext>
  );
}

function shownIn({ task }: LinkedRequest): { id: string; roundId: string; request: RoundRequest } {
  const { roundId, requests } = (task.status as { round: Round }).round;
  const request = requests[0] as RoundRequest;
  return { id: `${roundId} ${request.key}`, roundId, request };
}

/** The last answer from this page that counted. Once it has ended the link, nothing else could tell. */
function useOwnAnswer(): RoundResponse | undefined {
  const [answer, setAnswer] = useState<RoundResponse>();
  useEffect(
    () =>
      queries.getMutationCache().subscribe(({ mutation }) => {
        const { status, data, variables } = mutation?.state ?? {};
        const { response } = Object(variables);
        if (status !== 'success' || !response || Object(data).queued) return;
        // A form's content may hold a secret, and is not shown again.
        setAnswer(response.action === 'accept' ? { action: 'accept' } : response);
      }),
    [],
  );
  return answer;
}
