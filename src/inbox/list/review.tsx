/** Deciding several approvals at once. Each is shown in full, and each answer is pinned and sent on its own. */

import { useMutation, useQuery } from '@tanstack/react-query';
import { Check, X } from 'lucide-react';
import { type ReactNode, useId, useState } from 'react';
import { whyClosed } from '../../client/requests.js';
import { describeReceipt } from '../../client/terminal/receipt.js';
import { mayAnswer } from '../../core/access.js';
import type { TaskDetail } from '../../core/api.js';
import { type Caller, displayName } from '../../core/caller.js';
import { messageOf } from '../../core/errors.js';
import type { ApprovalRequest, RoundRequest } from '../../core/round.js';
import type { Task } from '../../core/task.js';
import { api, isTransient, newKey, noticeRefusal, refreshTask } from '../data/client.js';
import { Details, promptOf, Quorum } from '../request/details.js';
import { Text } from '../text/text.js';
import { AgentName } from '../ui/badges.js';
import { Dialog } from '../ui/dialog.js';
import { Notice, type NoticeProps } from '../ui/notice.js';
import { Loading } from '../ui/states.js';
import { TimeLeft } from '../ui/time.js';

/** A task's approvals as they stood when it was selected. */
export interface Selected {
  taskId: string;
  title: string;
  roundId: string;
  requests: ApprovalRequest[];
}

interface Item extends Omit<Selected, 'requests'> {
  id: string;
  request: ApprovalRequest;
  task?: TaskDetail;
  /** Why it cannot be decided. */
  barred?: string;
}

interface Result {
  tone: NoticeProps['tone'];
  words: string;
  /** It may or may not have arrived, and can be sent again. */
  unsure?: boolean;
}

type Action = 'approve' | 'reject';

/** `undefined` if the task has no approval that this caller may decide. */
export function selectionOf(task: Task, caller: Caller): Selected | undefined {
  const { taskId, title, status } = task;
  if (status.state !== 'input-required') return undefined;
  const requests = status.round.requests
    .filter(isApproval)
    .filter((request) => mayAnswer(request, caller, task.caller.id));
  if (requests.length === 0) return undefined;
  return { taskId, title, roundId: status.round.roundId, requests };
}

function isApproval(request: RoundRequest): request is ApprovalRequest {
  return request.kind === 'approval';
}

export function Review(props: { selected: Selected[]; onClose(sent: boolean): void }): ReactNode {
  const [key] = useState(newKey);
  const { data: items } = useQuery({
    queryKey: ['review', key],
    queryFn: async () => (await Promise.all(props.selected.map(itemsOf))).flat(),
    // What is being read must not change. The gateway refuses an answer to what has closed since.
    staleTime: 'static',
    gcTime: 0,
  });
  const [leftOut, setLeftOut] = useState<string[]>([]);
  const [text, setText] = useState('');
  const [results, setResults] = useState<Record<string, Result>>({});

  const included = (items ?? []).filter(({ id, barred }) => !barred && !leftOut.includes(id));
  const takes = (action: Action): Item[] =>
    included.filter(({ request }) => request.decisions.includes(action));
  const decide = useMutation({
    async mutationFn(action: Action) {
      const due = included.filter(({ id }) => !results[id] || results[id].unsure);
      // A few at a time, since a browser has few connections, and each reply may wait for a worker.
      const sender = async (): Promise<void> => {
        for (let item = due.shift(); item; item = due.shift()) {
          const result = { [item.id]: await send(item, { action, text, key }) };
          setResults((before) => ({ ...before, ...result }));
        }
      };
      await Promise.all([sender(), sender(), sender()]);
    },
  });
  const { variables: chosen, isIdle, isPending } = decide;
  const close = (): void => props.onClose(!isIdle);

  return (
    <Dialog title="Review the selected requests" wide busy={isPending} onClose={close}>
      {!items && <Loading />}
      {items && (
        <div className="stack">
          {items.map((item) => (
            <ItemCard key={item.id} item={item} result={results[item.id]}>
              <label className="check">
                <input
                  type="checkbox"
                  disabled={!isIdle}
                  checked={!leftOut.includes(item.id)}
                  onChange={({ target }) =>
                    setLeftOut(
                      target.checked
                        ? leftOut.filter((id) => id !== item.id)
                        : [...leftOut, item.id],
                    )
                  }
                />
                Include this request
              </label>
            </ItemCard>
          ))}
          <label className="field">
            <span className="label">Note or reason, for each of them (optional)</span>
            <textarea
              value={text}
              readOnly={!isIdle}
              onChange={({ target }) => setText(target.value)}
            />
          </label>
          {decide.isSuccess && <Summary items={included} results={results} />}
          <fieldset className="actions" disabled={isPending}>
            {isIdle &&
              (['approve', 'reject'] as const).map((action) => (
                <button
                  key={action}
                  type="button"
                  className={action === 'approve' ? 'primary' : 'danger'}
                  disabled={takes(action).length === 0}
                  onClick={({ detail }) => detail < 2 && decide.mutate(action)}
                >
                  {action === 'approve' ? <Check /> : <X />}
                  {action === 'approve' ? 'Approve' : 'Reject'} {takes(action).length}
                </button>
              ))}
            {chosen && Object.values(results).some(({ unsure }) => unsure) && (
              <button type="button" onClick={() => decide.mutate(chosen)}>
                Send those again
              </button>
            )}
            <button type="button" className="quiet" onClick={close}>
              {isPending ? 'Sending…' : 'Close'}
            </button>
          </fieldset>
        </div>
      )}
    </Dialog>
  );
}

/** A list is a copy that may be behind, so each request is read from its task. */
async function itemsOf({ requests, ...place }: Selected): Promise<Item[]> {
  const item = (request: ApprovalRequest): Item => ({
    ...place,
    id: `${place.taskId} ${request.key}`,
    request,
  });
  try {
    const task = await api.getTask(place.taskId);
    const { status, forbidden } = task;
    const open = status.state === 'input-required' ? status.round.requests.filter(isApproval) : [];
    return requests.map((selected) => {
      const closed = whyClosed(status, place.roundId, selected.key);
      const current = (!closed && open.find(({ key }) => key === selected.key)) || selected;
      const refused = Object.hasOwn(forbidden, selected.key) ? forbidden[selected.key] : undefined;
      return { ...item(current), task, barred: closed ?? refused };
    });
  } catch (error) {
    noticeRefusal(error);
    return requests.map((request) => ({ ...item(request), barred: messageOf(error) }));
  }
}

async function send(
  { taskId, roundId, request }: Item,
  { action, text, key }: { action: Action; text: string; key: string },
): Promise<Result> {
  if (!request.decisions.includes(action)) {
    return { tone: 'warn', words: `Nothing was sent: its gate does not allow "${action}".` };
  }
  const response = { action, ...(text.trim() && { text }) };
  try {
    // A repeat is known by its key together with its content, so one key serves them all.
    const reply = { roundId, responses: { [request.key]: response }, idempotencyKey: key };
    const receipt = await api.reply(taskId, reply);
    const words = describeReceipt(receipt, { roundId, request, response });
    return { tone: receipt.queued ? 'info' : 'good', words };
  } catch (error) {
    noticeRefusal(error);
    const unsure = isTransient(error);
    const fate = unsure ? 'Your answer may not have arrived.' : 'Your answer was not applied.';
    return { tone: 'bad', words: `${fate} ${messageOf(error)}`, unsure };
  } finally {
    void refreshTask(taskId);
  }
}

function ItemCard(props: { item: Item; result?: Result; children: ReactNode }): ReactNode {
  const { item, result } = props;
  const { request, task, barred, title } = item;
  const promptId = useId();
  const open = !barred && !result;
  return (
    <article className="card request" data-open={open} aria-labelledby={promptId}>
      <header>
        <p className="facts">
          <span>
            <Text>{task ? `${title} · started by ${displayName(task.caller)}` : title}</Text>
          </span>
          {task && <AgentName name={task.agent} />}
          {open && request.expiresAt && <TimeLeft until={request.expiresAt} />}
        </p>
        <h3 id={promptId}>
          <Text>{promptOf(request)}</Text>
        </h3>
      </header>
      <Details taskId={item.taskId} request={request} />
      {open && task && request.quorum > 1 && <Quorum request={request} open trail={task.trail} />}
      <footer>
        {barred && (
          <Notice tone="warn">
            <strong>This is left out.</strong> <Text>{barred}</Text>
          </Notice>
        )}
        {result && (
          <Notice tone={result.tone}>
            <Text>{result.words}</Text>
          </Notice>
        )}
        {open && props.children}
      </footer>
    </article>
  );
}

/** It stands by the buttons, since a result that needs a look may be far up the page. */
function Summary({
  items,
  results,
}: {
  items: Item[];
  results: Record<string, Result>;
}): ReactNode {
  const others = items.filter(({ id }) => results[id]?.tone !== 'good');
  return (
    <Notice tone={others.length > 0 ? 'warn' : 'good'}>
      <strong>
        {items.length - others.length} of {items.length} answers took effect.
      </strong>
      {others.map(({ id, request }) => (
        <p key={id}>
          <Text>{`${promptOf(request)} ${results[id]?.words}`}</Text>
        </p>
      ))}
    </Notice>
  );
}
