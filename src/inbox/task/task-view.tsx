import { SearchX } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { TaskDetail } from '../../core/api.js';
import { Downloads } from '../audit/downloads.js';
import { Trail } from '../audit/trail.js';
import { Link } from '../data/address.js';
import { hasCode } from '../data/client.js';
import { Requests } from '../request/requests.js';
import { Notice } from '../ui/notice.js';
import { Empty, Failure, Loading } from '../ui/states.js';
import { Comments } from './comments.js';
import { Conversation } from './conversation.js';
import { Files } from './files.js';
import { Grants } from './grants.js';
import { Outcome } from './outcome.js';
import { TaskHeader } from './task-header.js';
import { Timeline } from './timeline.js';
import { Tree } from './tree.js';
import { useTask } from './use-task.js';

/** A long trail opens on its latest entries, and this many more come at a time. */
const TRAIL_STEP = 100;

/** What needs an answer comes first, then what led to it. */
export function TaskView({ taskId }: { taskId: string }): ReactNode {
  const { detail, transcript, writing } = useTask(taskId);
  const task = detail.data;
  if (!task && hasCode(detail.error, 'not-found')) {
    const back = (
      <Link href="/" className="button">
        Back to the inbox
      </Link>
    );
    return (
      <Empty icon={SearchX} title="Task not found" action={back}>
        It does not exist, is no longer kept, or is not yours to see.
      </Empty>
    );
  }
  if (!task) {
    return detail.error ? <Failure title="Cannot open the task" query={detail} /> : <Loading />;
  }

  return (
    <div className="page">
      <TaskHeader task={task} />
      {task.archived && (
        <Notice>
          This task is archived: Temporal no longer keeps it, and this is the record's copy.
        </Notice>
      )}
      <Requests task={task} />
      {detail.error && (
        <Notice tone="warn">This task may be out of date. {detail.error.message}</Notice>
      )}
      <Outcome task={task} />
      <Grants task={task} />
      <Tree task={task} />
      <Files task={task} />
      {task.outside === 'request' && <Timeline task={task} />}
      <Comments task={task} />
      {task.outside !== 'request' && (
        <Conversation task={task} transcript={transcript} writing={writing} />
      )}
      <TaskTrail task={task} />
    </div>
  );
}

function TaskTrail({ task: { taskId, agent, trail } }: { task: TaskDetail }): ReactNode {
  const entries = trail.map((entry) => ({ taskId, agent, ...entry }));
  const [skipped, setSkipped] = useState(Math.max(0, entries.length - TRAIL_STEP));
  return (
    <section aria-labelledby="trail">
      <header className="section-head">
        <h2 id="trail">Audit trail</h2>
        <Downloads name={taskId} read={async () => entries} />
      </header>
      <div className="stack">
        {skipped > 0 && (
          <button
            type="button"
            className="small"
            onClick={() => setSkipped(Math.max(0, skipped - TRAIL_STEP))}
          >
            Show earlier entries
          </button>
        )}
        <Trail entries={entries.slice(skipped)} />
      </div>
    </section>
  );
}
