/** What people say about a task, and what the agent says when it is asked why. */

import { MessageCircleQuestion } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { commentsOf, OWN_CLAIM } from '../../client/task-text.js';
import type { TaskDetail } from '../../core/api.js';
import { displayActor } from '../../core/caller.js';
import type { Comment } from '../../core/notes.js';
import { hasModel } from '../../core/outside.js';
import { api } from '../data/client.js';
import type { Shown } from '../request/trail.js';
import { Markdown } from '../text/markdown.js';
import { Text } from '../text/text.js';
import { Notice } from '../ui/notice.js';
import { Message, MessageBox } from './message.js';
import { isChangeable } from './use-task.js';

export function Comments({ task }: { task: TaskDetail }): ReactNode {
  const { taskId, status, oversees } = task;
  const round = status.state === 'input-required' ? status.round : undefined;
  // What was asked about an open request is on that request's card.
  const comments = commentsOf(task).filter(
    ({ roundId, key }) =>
      roundId !== round?.roundId || !round?.requests.some((open) => open.key === key),
  );
  const mayComment = oversees && isChangeable(task);
  if (comments.length === 0 && !mayComment) return null;
  return (
    <section aria-labelledby="comments">
      <header className="section-head">
        <h2 id="comments">Comments</h2>
      </header>
      <div className="stack">
        <Thread comments={comments} />
        {mayComment && (
          <MessageBox
            taskId={taskId}
            label="Add a comment"
            button="Comment"
            hint="For those who oversee this task. It decides nothing, and the agent does not read it."
            send={(comment) => api.comment(taskId, comment)}
          />
        )}
      </div>
    </section>
  );
}

/** The questions about one open request, with the agent's explanations. */
export function AskWhy({ task, shown }: { task: TaskDetail; shown: Shown }): ReactNode {
  const { taskId } = task;
  const about = { roundId: shown.roundId, key: shown.request.key };
  const [asking, setAsking] = useState(false);
  const comments = commentsOf(task).filter(
    ({ roundId, key }) => roundId === about.roundId && key === about.key,
  );
  const mayAsk = task.oversees && isChangeable(task) && hasModel(task);
  if (comments.length === 0 && !mayAsk) return null;
  return (
    <div className="stack ask-why">
      <Thread comments={comments} />
      {mayAsk && !asking && (
        <button type="button" className="small quiet" onClick={() => setAsking(true)}>
          <MessageCircleQuestion /> Ask the agent
        </button>
      )}
      {mayAsk && asking && (
        <MessageBox
          taskId={taskId}
          about={shown.id}
          label="Your question about this request"
          button="Ask"
          hint="A question is not an answer. The request keeps waiting, and the agent can run nothing to reply."
          focused
          send={(question) => api.comment(taskId, { ...question, ask: true, ...about })}
        />
      )}
    </div>
  );
}

function Thread({ comments }: { comments: Comment[] }): ReactNode {
  return comments
    .filter(({ explains }) => !explains)
    .map((comment) => (
      <div key={comment.id} className="stack">
        <Message
          from={`${displayActor(comment)}${comment.ask ? ' asked the agent' : ''}`}
          at={comment.at}
        >
          <Text>{comment.text}</Text>
        </Message>
        {comment.ask && (
          <Explanation answer={comments.find(({ explains }) => explains === comment.id)} />
        )}
      </div>
    ));
}

function Explanation({ answer }: { answer?: Comment }): ReactNode {
  if (answer?.failed) {
    return (
      <Notice tone="warn">
        <Text>{answer.text}</Text>
      </Notice>
    );
  }
  return (
    <div role="status">
      <Message at={answer?.at}>
        {answer ? (
          <div className="framed">
            <p className="caption">{OWN_CLAIM}</p>
            <Markdown>{answer.text}</Markdown>
          </div>
        ) : (
          <p className="writing muted">Answering</p>
        )}
      </Message>
    </div>
  );
}
