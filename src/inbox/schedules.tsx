import { type UseQueryResult, useMutation, useQuery } from '@tanstack/react-query';
import { CalendarClock, Play } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import { useLocation } from 'wouter';
import { seesAll } from '../core/access.js';
import type { ScheduleList, ScheduleSummary } from '../core/api.js';
import { OPERATOR_ROLE } from '../core/caller.js';
import { Link } from './data/address.js';
import { api, newKey, refetchInterval } from './data/client.js';
import { useSession } from './data/session.js';
import { Text } from './text/text.js';
import { AgentName } from './ui/badges.js';
import { Notice } from './ui/notice.js';
import { Empty, Failure, Loading } from './ui/states.js';
import { Moment } from './ui/time.js';

/** Only the page keeps them up to date. The top bar asks once whether there are any. */
export function useSchedules({ live = false } = {}): UseQueryResult<ScheduleList> {
  const { caller } = useSession();
  return useQuery({
    queryKey: ['schedules'],
    queryFn: ({ signal }) => api.schedules({}, { signal }),
    enabled: live || seesAll(caller),
    refetchOnWindowFocus: live,
    refetchInterval: ({ state }) => live && refetchInterval(state),
  });
}

export function SchedulesView(): ReactNode {
  const read = useSchedules({ live: true });
  const { schedules } = read.data ?? {};
  return (
    <div className="page">
      <header className="task-head">
        <h1>Schedules</h1>
        <p className="muted">Tasks that start by themselves. They are set in the manifest.</p>
      </header>
      {!schedules &&
        (read.error ? <Failure title="Cannot list schedules" query={read} /> : <Loading />)}
      {schedules?.length === 0 && <Empty icon={CalendarClock} title="There are no schedules" />}
      {schedules?.map((schedule) => (
        <ScheduleCard key={`${schedule.agent} ${schedule.name}`} schedule={schedule} />
      ))}
    </div>
  );
}

function ScheduleCard({ schedule }: { schedule: ScheduleSummary }): ReactNode {
  const { name, agent, cron, timezone, message, next, last, paused } = schedule;
  const { caller } = useSession();
  const [, navigate] = useLocation();
  const [idempotencyKey] = useState(newKey);
  const run = useMutation({
    mutationFn: () => api.runSchedule(name, { agent, idempotencyKey }),
    onSuccess: ({ task }) => navigate(`/tasks/${task.taskId}`),
  });
  const id = useId();
  return (
    <section className="card padded stack" aria-labelledby={id}>
      <header className="section-head">
        <h2 id={id}>{name}</h2>
        <p className="facts">
          <AgentName name={agent} />
          <span>
            <code>{cron}</code> in {timezone}
          </span>
        </p>
      </header>
      <Text>{message}</Text>
      <dl className="consequences">
        <div data-tone="plain">
          <dt>Next, in your time</dt>
          {next.map((at) => (
            <dd key={at}>
              <Moment at={at} brief />
            </dd>
          ))}
          {next.length === 0 && (
            <dd>{paused ? 'Paused in Temporal' : 'Not set until a worker starts'}</dd>
          )}
        </div>
        <div data-tone="plain">
          <dt>Last due</dt>
          <dd>{last ? <Moment at={last} brief /> : 'Not yet'}</dd>
        </div>
      </dl>
      {run.error && (
        <Notice tone="bad">
          <Text>{run.error.message}</Text>
        </Notice>
      )}
      <div className="actions">
        {caller.roles.includes(OPERATOR_ROLE) && (
          <button type="button" disabled={run.isPending} onClick={() => run.mutate()}>
            <Play /> Run now
          </button>
        )}
        <Link
          href="/"
          className="button quiet"
          filters={{ show: 'all', agent, caller: `schedule:${name}` }}
        >
          Its tasks
        </Link>
      </div>
    </section>
  );
}
