import { CheckCheck, ChevronLeft, ChevronRight, SearchX } from 'lucide-react';
import { type KeyboardEvent, type ReactNode, useState } from 'react';
import type { TaskPage } from '../../core/task.js';
import { pick, useFilters } from '../data/address.js';
import { hasCode } from '../data/client.js';
import { useSession } from '../data/session.js';
import { Text } from '../text/text.js';
import { Notice } from '../ui/notice.js';
import { Empty, Failure, Loading } from '../ui/states.js';
import { ListFilters, NO_FILTERS } from './list-filters.js';
import { Review, type Selected, selectionOf } from './review.js';
import { TaskRow } from './task-row.js';
import { FOLDED_FILTERS, totalOf, useList, useView } from './use-list.js';

export function TaskList(): ReactNode {
  const { caller } = useSession();
  const [filters, change] = useFilters();
  const list = useList();
  const { data: page, error, isPlaceholderData } = list;
  const [selected, setSelected] = useState<Selected[]>([]);
  const without = (taskId: string): Selected[] => selected.filter((one) => one.taskId !== taskId);

  return (
    <section className="list" aria-label="Tasks">
      <ListFilters />
      <div className="rows" key={`${filters.show} ${filters.page}`} aria-busy={isPlaceholderData}>
        {!page && !error && <Loading />}
        {!page && error && (
          <Failure title="Cannot list tasks" query={list}>
            {hasCode(error, 'invalid') && (
              <button type="button" onClick={() => change({ ...NO_FILTERS, agent: undefined })}>
                Clear the filters
              </button>
            )}
          </Failure>
        )}
        {page && error && (
          <Notice tone="warn">
            This list may be out of date. <Text>{error.message}</Text>
          </Notice>
        )}
        {page?.catchingUp && <Notice>The record is catching up, so tasks may be missing.</Notice>}
        {page?.tasks.length === 0 && !isPlaceholderData && <NoRows page={page} />}
        <ul onKeyDown={moveWithArrows}>
          {page?.tasks.map((task) => {
            const selection = selectionOf(task, caller);
            const checked = selected.some(
              ({ taskId, roundId }) => taskId === task.taskId && roundId === selection?.roundId,
            );
            const toggle = (one: Selected): void =>
              setSelected([...without(task.taskId), ...(checked ? [] : [one])]);
            return (
              <TaskRow
                key={task.taskId}
                task={task}
                checked={checked}
                onToggle={selection && (() => toggle(selection))}
              />
            );
          })}
        </ul>
      </div>
      <SelectionBar
        selected={selected}
        onPage={page?.tasks.flatMap((task) => selectionOf(task, caller) ?? []) ?? []}
        onChange={setSelected}
      />
      {page && page.total > 0 && <Pager page={page} stale={isPlaceholderData} />}
    </section>
  );
}

function NoRows({ page }: { page: TaskPage }): ReactNode {
  const [filters, change] = useFilters();
  const view = useView();
  const action = (words: string, changes = {}): ReactNode => (
    <button type="button" onClick={() => change(changes)}>
      {words}
    </button>
  );
  if (page.nextPageToken || (filters.page && page.total > 0)) {
    return (
      <Empty icon={CheckCheck} title="Nothing is left on this page" action={action('First page')}>
        The list has other tasks.
      </Empty>
    );
  }
  if (Object.keys(pick(filters, ['q', ...FOLDED_FILTERS])).length === 0) {
    return (
      <Empty icon={CheckCheck} title={view.empty[0]}>
        {view.empty[1]}
      </Empty>
    );
  }
  const wider =
    view.name === 'all'
      ? action('Clear the filters', NO_FILTERS)
      : action('Look in all tasks', { show: 'all' });
  return (
    <Empty icon={SearchX} title="No task matches" action={wider}>
      {view.name !== 'all' && `Only the list “${view.label}” was searched.`}
    </Empty>
  );
}

interface SelectionProps {
  selected: Selected[];
  /** What could be selected on the page that is shown. */
  onPage: Selected[];
  onChange(selected: Selected[]): void;
}

function SelectionBar({ selected, onPage, onChange }: SelectionProps): ReactNode {
  const [reviewing, setReviewing] = useState(false);
  if (selected.length === 0) return null;
  const others = onPage.filter(({ taskId }) => !selected.some((one) => one.taskId === taskId));
  return (
    <div className="selection">
      <button type="button" className="small primary" onClick={() => setReviewing(true)}>
        Review {selected.length} selected
      </button>
      {others.length > 0 && (
        <button
          type="button"
          className="small quiet"
          onClick={() => onChange([...selected, ...others])}
        >
          Select page
        </button>
      )}
      <button type="button" className="small quiet" onClick={() => onChange([])}>
        Clear
      </button>
      {reviewing && (
        <Review
          selected={selected}
          onClose={(sent) => {
            setReviewing(false);
            if (sent) onChange([]);
          }}
        />
      )}
    </div>
  );
}

/** A `stale` page is that of the address before, and its tokens would lead astray. */
function Pager({ page, stale }: { page: TaskPage; stale: boolean }): ReactNode {
  const [, change] = useFilters();
  const { previousPageToken, nextPageToken, total } = page;
  const turn = (token: string | undefined, label: ReactNode): ReactNode =>
    (previousPageToken || nextPageToken) && (
      <button
        type="button"
        className="small quiet"
        disabled={!token}
        onClick={() => stale || change({ page: token })}
      >
        {label}
      </button>
    );
  return (
    <nav className="pager" aria-label="Pages">
      {turn(
        previousPageToken,
        <>
          <ChevronLeft /> Previous
        </>,
      )}
      <span className="hint" role="status">
        {totalOf(page)} {total === 1 ? 'task' : 'tasks'}
      </span>
      {turn(
        nextPageToken,
        <>
          Next <ChevronRight />
        </>,
      )}
    </nav>
  );
}

function moveWithArrows(event: KeyboardEvent<HTMLElement>): void {
  const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!step) return;
  event.preventDefault();
  const rows: Element[] = [...event.currentTarget.children];
  const here = (event.target as Element).closest('li') as Element;
  rows[rows.indexOf(here) + step]?.querySelector('a')?.focus();
}
