import { useMutation } from '@tanstack/react-query';
import { Inbox, LogOut, Plus } from 'lucide-react';
import { type ReactNode, useEffect } from 'react';
import { Route, Switch, useLocation } from 'wouter';
import { type Caller, displayName } from '../core/caller.js';
import { AuditView } from './audit/audit-view.js';
import { Link, SECTIONS, type Section, sectionOf, useAgentFilter } from './data/address.js';
import { api, refresh } from './data/client.js';
import { onlyAudits, useSession } from './data/session.js';
import { signOut } from './data/sign-in.js';
import { useStream } from './data/use-stream.js';
import { InsightsView } from './insights/insights-view.js';
import { TaskList } from './list/task-list.js';
import { useCount } from './list/use-list.js';
import { SchedulesView, useSchedules } from './schedules.js';
import { NewTask } from './task/new-task.js';
import { TaskView } from './task/task-view.js';
import { Text } from './text/text.js';
import { Boundary } from './ui/boundary.js';
import { Notice } from './ui/notice.js';
import { Empty } from './ui/states.js';

const CRASHED = <Notice tone="bad">This view could not be shown. Try reloading the page.</Notice>;

export function Shell(): ReactNode {
  const [path] = useLocation();
  const section = sectionOf(path);
  useTitle();
  const offline = useStream({
    enabled: section === 'inbox',
    open: (signal) => api.changes({ signal }),
    onEvent: () => refresh(['tasks']),
  });
  return (
    <div className="shell">
      <TopBar section={section} offline={offline} />
      <main className="panes" data-view={path === '/' ? 'list' : path.split('/')[1]}>
        {section === 'inbox' && <TaskList />}
        <div className="pane" id="content" tabIndex={-1} key={path}>
          <Boundary fallback={CRASHED}>
            <Switch>
              <Route path="/tasks/:id">{({ id }) => <TaskView taskId={id} />}</Route>
              <Route path="/new" component={NewTask} />
              <Route path="/audit" component={AuditView} />
              <Route path="/insights" component={InsightsView} />
              <Route path="/schedules" component={SchedulesView} />
              <Route>
                <Empty icon={Inbox} title="Choose a task">
                  See what the agent asks, what led to it, and what your answer will do.
                </Empty>
              </Route>
            </Switch>
          </Boundary>
        </div>
      </main>
    </div>
  );
}

function useTitle(): void {
  const { agent: service } = useSession();
  const [count, name = service.name] = [useCount(), useAgentFilter()];
  useEffect(() => {
    document.title = `${count ? `(${count}) ` : ''}${name} · Holdpoint`;
  }, [count, name]);
}

function TopBar({ section, offline }: { section: Section; offline: boolean }): ReactNode {
  const { agent, agents, caller, authenticated } = useSession();
  // A lone agent that takes no tasks says so itself, when one is sent.
  const takesTasks =
    (agents.length === 1 && !agents[0]?.outsideOnly) ||
    agents.some(({ acceptsTasks }) => acceptsTasks);
  // The host's app signed this person in, and only it can sign them out.
  const signsOut = !caller.id.startsWith('host:');
  const hasSchedules = !!useSchedules().data?.schedules.length;
  const sections = Object.entries(SECTIONS).filter(
    ([name]) => name !== 'schedules' || hasSchedules,
  );
  const leaving = useMutation({ mutationFn: signOut });
  return (
    <header>
      <div className="top-bar">
        <a className="button skip" href="#content">
          Skip the list
        </a>
        <Link href="/" className="brand" title={agent.description}>
          <span className="logo" />
          <span>{agent.name}</span>
        </Link>
        <nav aria-label="Views">
          {sections.map(([name, label]) => (
            <Link
              key={name}
              href={name === 'inbox' ? '/' : `/${name}`}
              aria-current={name === section ? 'page' : undefined}
            >
              {label}
            </Link>
          ))}
        </nav>
        {takesTasks && !onlyAudits(caller) && (
          <Link href="/new" className="button small">
            <Plus /> <span className="wide-only">New task</span>
          </Link>
        )}
        {authenticated && (
          <div className="account">
            <Who caller={caller} />
            {signsOut && (
              <button type="button" className="small quiet" onClick={() => leaving.mutate()}>
                <LogOut /> Sign out
              </button>
            )}
          </div>
        )}
      </div>
      <div className="toasts">
        {offline && <Notice tone="warn">Connection lost. Trying again…</Notice>}
        {leaving.error && <Notice tone="bad">Still signed in. {leaving.error.message}</Notice>}
      </div>
    </header>
  );
}

/** The name and the email are each cut on their own, so that a long name cannot hide the email. */
function Who({ caller }: { caller: Caller }): ReactNode {
  const { id, name, email = id, roles } = caller;
  return (
    <p className="who" title={`${displayName(caller)}\nRoles: ${roles.join(', ') || 'none'}`}>
      {name && name !== email && <Text>{name}</Text>}
      <Text>{email}</Text>
    </p>
  );
}
