import { useMutation, useQuery } from '@tanstack/react-query';
import { UserRound } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import type { Person, TaskDetail } from '../../core/api.js';
import { displayName } from '../../core/caller.js';
import { LIMITS } from '../../core/limits.js';
import { api, refreshTask } from '../data/client.js';
import { useSession } from '../data/session.js';
import { Text } from '../text/text.js';
import { Dialog } from '../ui/dialog.js';
import { useFocusKept } from '../ui/keyboard.js';
import { Notice } from '../ui/notice.js';
import { isChangeable } from './use-task.js';

export function Assign({ task }: { task: TaskDetail }): ReactNode {
  const [open, setOpen] = useState(false);
  const { assignee } = task;
  const mayAssign = task.oversees && isChangeable(task);
  if (!mayAssign && !assignee) return null;
  return (
    <>
      <button
        type="button"
        className="small quiet"
        disabled={!mayAssign}
        onClick={() => setOpen(true)}
      >
        <UserRound />
        <span className="one-line">
          <Text>{assignee ? `Assigned to ${task.assigneeName ?? assignee}` : 'Assign'}</Text>
        </span>
      </button>
      {open && <AssignDialog task={task} onClose={() => setOpen(false)} />}
    </>
  );
}

function AssignDialog({ task, onClose }: { task: TaskDetail; onClose(): void }): ReactNode {
  const { caller } = useSession();
  const [name, setName] = useState(task.assignee ?? '');
  const assign = useMutation({
    mutationFn: (assignee: string | null) => api.assign(task.taskId, assignee),
    async onSuccess({ queued }) {
      await refreshTask(task.taskId);
      if (!queued) onClose();
    },
  });
  useFocusKept(assign.isPending);
  const known = useQuery({
    queryKey: ['people', task.taskId],
    queryFn: ({ signal }) => api.people(task.taskId, { signal }),
    gcTime: 0,
  });
  const wanted = name === task.assignee ? '' : name.trim().toLowerCase();
  const people = (known.data?.people ?? [])
    .filter((person) => `${person.id} ${displayName(person)}`.toLowerCase().includes(wanted))
    .sort((a, b) => Number(b.mayAnswer) - Number(a.mayAnswer));
  return (
    <Dialog title="Assign this task" onClose={onClose}>
      <form
        className="stack"
        onSubmit={(event) => {
          event.preventDefault();
          assign.mutate(name.trim() || null);
        }}
      >
        <label className="field">
          <span className="label">Assignee</span>
          <input
            value={name}
            maxLength={LIMITS.idLength}
            autoCapitalize="none"
            onChange={({ target }) => setName(target.value)}
          />
        </label>
        <p className="hint">
          Choose someone, or type an email or a credential's name. Leave it empty for no one. It
          says who should answer, and gives no right to.
        </p>
        {/* Its height is fixed, so that no name arrives where a button was. */}
        <fieldset
          className="people"
          aria-label="People who can see this task"
          disabled={assign.isPending}
        >
          {people.map((person) => (
            <PersonButton
              key={person.id}
              person={person}
              onClick={() => assign.mutate(person.id)}
            />
          ))}
          {known.data && people.length === 0 && <p className="hint">No known person matches.</p>}
          {known.error && (
            <p className="hint">The list of people cannot be read. {known.error.message}</p>
          )}
        </fieldset>
        {assign.error && <Notice tone="bad">{assign.error.message}</Notice>}
        {assign.data?.queued && (
          <Notice>Saved. No worker has picked it up yet, and it takes effect when one does.</Notice>
        )}
        <fieldset className="actions" disabled={assign.isPending}>
          <button type="submit" className="primary">
            Save
          </button>
          {task.assignee !== caller.id && (
            <button type="button" onClick={() => assign.mutate(caller.id)}>
              Assign to me
            </button>
          )}
          <button type="button" className="quiet" onClick={onClose}>
            Close
          </button>
        </fieldset>
      </form>
    </Dialog>
  );
}

function PersonButton({ person, onClick }: { person: Person; onClick(): void }): ReactNode {
  return (
    <button type="button" className="small quiet" onClick={onClick}>
      <Text>{displayName(person)}</Text>
      {person.mayAnswer && (
        <span className="badge" data-tone="good">
          May answer
        </span>
      )}
    </button>
  );
}
