import type { ReactNode } from 'react';
import type { TaskDetail } from '../../core/api.js';
import { displayActor } from '../../core/caller.js';
import { api } from '../data/client.js';
import { Text } from '../text/text.js';
import { Message } from './conversation.js';
import { MessageBox } from './message-box.js';
import { isChangeable } from './use-task.js';

export function Comments({ task }: { task: TaskDetail }): ReactNode {
  const { taskId, trail, oversees } = task;
  const comments = trail.filter((entry) => entry.type === 'comment.added');
  const mayComment = oversees && isChangeable(task);
  if (comments.length === 0 && !mayComment) return null;
  return (
    <section aria-labelledby="comments">
      <header className="section-head">
        <h2 id="comments">Comments</h2>
      </header>
      <div className="stack">
        {comments.map((comment, index) => (
          <Message key={index} from={displayActor(comment)} at={comment.at}>
            <Text>{comment.text}</Text>
          </Message>
        ))}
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
