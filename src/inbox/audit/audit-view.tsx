import { useInfiniteQuery } from '@tanstack/react-query';
import { ScrollText } from 'lucide-react';
import { type ReactNode, useRef, useState } from 'react';
import type { AuditQuery, AuditRow } from '../../core/api.js';
import { type AuditEntry, ENTRY_TYPES } from '../../core/audit.js';
import { type Filters, pick, spanOf, useAgentFilter, useFilters } from '../data/address.js';
import { api, isTransient, RETRY_MS } from '../data/client.js';
import { Text } from '../text/text.js';
import { AgentFilter, type Bound, MenuFilter, SearchBox, TextFilter } from '../ui/filters.js';
import { Notice } from '../ui/notice.js';
import { Empty, Loading } from '../ui/states.js';
import { Downloads } from './downloads.js';
import { Trail } from './trail.js';

const PAGE_SIZE = 100;
const DOWNLOAD_PAGE_SIZE = 1000;

const LABELS: Partial<Record<AuditEntry['type'], string>> = {
  'input.requested': 'Requests',
  'input.answered': 'Answers and decisions',
  'input.expired': 'Expiries',
  'input.withdrawn': 'Withdrawn requests',
  'grant.given': 'Standing approvals',
  'grant.ended': 'Ends of standing approvals',
  'task.steered': 'Messages to the agent',
  'task.retried': 'Retries',
  'input.escalated': 'Escalations',
  'input.refused': 'Refused replies',
  'call.finished': 'Approved calls',
  'call.ran': 'Calls that needed no approval',
  'comment.added': 'Comments',
  'task.started': 'Starts',
  'task.ended': 'Ends',
  'task.assigned': 'Assignments',
  'task.reopened': 'Reopenings',
  'context.compacted': 'Compactions',
  'task.reset': 'Resets in Temporal',
  'task.erased': 'Erasures',
  'trail.lost': 'Gaps in a trail',
  'hook.failed': 'Failed hooks',
  'delivery.abandoned': 'Abandoned deliveries',
};

const TYPES = {
  '': 'Any',
  ...Object.fromEntries(ENTRY_TYPES.map((type) => [type, LABELS[type] ?? type])),
};

/** It does not update by itself, so that rows stay where they are while they are read. */
export function AuditView(): ReactNode {
  const [filters, change] = useFilters();
  const agent = useAgentFilter();
  const form = useRef<HTMLFormElement>(null);
  /** What has been typed since Show was last pressed. */
  const [edits, setEdits] = useState<Filters>({});
  const typed = { ...filters, ...edits };
  const field = (name: string): Bound => ({
    value: typed[name] ?? '',
    onChange: (value) => setEdits({ ...edits, [name]: value }),
  });

  const query = queryOf(filters, agent);
  const audit = useInfiniteQuery({
    queryKey: ['audit', query],
    queryFn: ({ pageParam: pageToken, signal }) =>
      api.audit({ ...query, sort: 'newest', pageSize: PAGE_SIZE, pageToken }, { signal }),
    initialPageParam: undefined as string | undefined,
    getNextPageParam: (page) => page.nextPageToken || undefined,
    refetchInterval: ({ state }) => isTransient(state.error) && RETRY_MS,
    refetchOnWindowFocus: false,
    gcTime: 0,
  });
  const { data, error, hasNextPage, isFetching } = audit;
  const entries = data?.pages.flatMap((page) => page.entries) ?? [];

  function show(): void {
    if (JSON.stringify(queryOf(typed, agent)) === JSON.stringify(query)) void audit.refetch();
    else change(edits);
    setEdits({});
  }

  /** A download is all that the fields match as they stand, and the page then shows the same. */
  async function readAll(): Promise<AuditRow[]> {
    // Half a date reads as none, which would leave that end of the span open.
    if (!form.current?.reportValidity()) throw new Error('Complete the dates, or clear them.');
    show();
    const rows: AuditRow[] = [];
    let pageToken: string | undefined;
    do {
      const page = await api.audit({
        ...queryOf(typed, agent),
        pageSize: DOWNLOAD_PAGE_SIZE,
        pageToken,
      });
      rows.push(...page.entries);
      pageToken = page.nextPageToken;
    } while (pageToken);
    return rows;
  }

  return (
    <div className="page wide">
      <header className="task-head">
        <h1>Audit</h1>
        <p className="muted">Who was shown what, who decided, and whether the call ran.</p>
      </header>
      <form
        className="filter-bar"
        ref={form}
        onSubmit={(event) => {
          event.preventDefault();
          show();
        }}
      >
        <SearchBox label="Search the audit" {...field('q')} />
        <AgentFilter />
        <MenuFilter label="Type" choices={TYPES} {...field('type')} />
        <TextFilter label="Actor" {...field('actor')} />
        <TextFilter label="Tool" {...field('tool')} />
        <TextFilter label="From" type="datetime-local" {...field('from')} />
        <TextFilter label="To" type="datetime-local" min={typed.from} {...field('to')} />
        <button type="submit">Show</button>
      </form>
      <section aria-labelledby="entries">
        <header className="section-head">
          <h2 id="entries">{data ? countOf(entries.length, hasNextPage) : 'Entries'}</h2>
          <Downloads
            name={`${agent ? `${agent}-` : ''}${typed.from?.slice(0, 10) || 'all'}`}
            read={readAll}
          />
        </header>
        <div className="stack">
          {error && (
            <Notice tone="bad">
              The trail could not be read{data && ' in full'}. <Text>{error.message}</Text>{' '}
              {isTransient(error) && 'Trying again…'}
            </Notice>
          )}
          {!data && !error && <Loading />}
          {data && entries.length === 0 && !hasNextPage && (
            <Empty icon={ScrollText} title="No entry matches">
              Widen the span, or clear a filter.
            </Empty>
          )}
          {entries.length > 0 && <Trail entries={entries} linked />}
          {hasNextPage && (
            <button type="button" onClick={() => isFetching || audit.fetchNextPage()}>
              {isFetching ? 'Reading…' : 'Show older'}
            </button>
          )}
        </div>
      </section>
    </div>
  );
}

function queryOf(filters: Filters, agent: string | undefined): AuditQuery {
  return { ...pick(filters, ['q', 'type', 'actor', 'tool']), ...spanOf(filters), agent };
}

function countOf(shown: number, hasMore: boolean): string {
  const count = `${shown.toLocaleString()} ${shown === 1 ? 'entry' : 'entries'}`;
  return hasMore ? `The latest ${count}` : count;
}
