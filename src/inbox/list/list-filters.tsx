import { SlidersHorizontal } from 'lucide-react';
import { type ReactNode, useState } from 'react';
import { type Filters, pick, useFilters } from '../data/address.js';
import { KIND_LABELS, STATE_LABELS } from '../ui/badges.js';
import {
  AgentFilter,
  MenuFilter,
  SearchBox,
  Segments,
  TextFilter,
  useTypedFilter,
} from '../ui/filters.js';
import { FOLDED_FILTERS, useCount, useView, useViews } from './use-list.js';

const STATES = { '': 'Any', live: 'Unfinished', ended: 'Finished', ...STATE_LABELS };
const KINDS = { '': 'Any', ...KIND_LABELS };
const ORDERS = { deadline: 'Most urgent first', newest: 'Newest first', oldest: 'Oldest first' };

export const NO_FILTERS: Filters = Object.fromEntries(
  ['q', 'sort', ...FOLDED_FILTERS].map((name) => [name, undefined]),
);

export function ListFilters(): ReactNode {
  const [filters, change] = useFilters();
  const [views, view, count] = [useViews(), useView(), useCount()];
  const [open, setOpen] = useState(false);
  const inUse = Object.keys(pick(filters, FOLDED_FILTERS)).length;
  const choices = views.map(({ name, label }, index) => [
    name,
    <>
      {label} {index === 0 && count && <span className="count">{count}</span>}
    </>,
  ]);
  return (
    <div className="list-filters">
      <AgentFilter />
      <Segments
        label="Show"
        choices={Object.fromEntries(choices)}
        value={view.name}
        onChange={(name) =>
          change({
            show: name === views[0].name ? undefined : name,
            state: undefined,
            ...(name === 'mine' && { assignee: undefined }),
          })
        }
      />
      <div className="item">
        <SearchBox label="Search tasks" {...useTypedFilter('q')} />
        <button type="button" className="quiet" aria-expanded={open} onClick={() => setOpen(!open)}>
          <SlidersHorizontal /> Filters {inUse > 0 && <span className="count">{inUse}</span>}
        </button>
      </div>
      {open && <FoldedFilters />}
    </div>
  );
}

function FoldedFilters(): ReactNode {
  const [filters, change] = useFilters();
  const view = useView();
  const assignee = useTypedFilter('assignee');
  const choose = (changes: Filters): void => change(changes, { replace: true });
  return (
    <div className="folded-filters">
      <MenuFilter
        label="State"
        choices={STATES}
        value={filters.state ?? ''}
        onChange={(state) => choose({ state, show: 'all' })}
      />
      <MenuFilter
        label="Kind of request"
        choices={KINDS}
        value={filters.kind ?? ''}
        onChange={(kind) => choose({ kind })}
      />
      <TextFilter label="Tool" {...useTypedFilter('tool')} />
      <TextFilter label="Started by" {...useTypedFilter('caller')} />
      <TextFilter label="Started from" type="date" {...useTypedFilter('from')} />
      <TextFilter label="Started until" type="date" {...useTypedFilter('to')} />
      {!view.query.assignee && <TextFilter label="Assigned to" {...assignee} />}
      <MenuFilter
        label="Order"
        choices={ORDERS}
        value={filters.sort || (view.query.sort ?? '')}
        onChange={(sort) => choose({ sort })}
      />
      <button type="button" className="small quiet" onClick={() => change(NO_FILTERS)}>
        Clear all
      </button>
    </div>
  );
}
