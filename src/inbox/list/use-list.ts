/** From the address to a page of tasks. */

import { keepPreviousData, type UseQueryResult, useQuery } from '@tanstack/react-query';
import type { TaskQuery } from '../../core/api.js';
import type { TaskPage } from '../../core/task.js';
import { pick, spanOf, useAgentFilter, useFilters } from '../data/address.js';
import { api, refetchInterval } from '../data/client.js';
import { onlyAudits, useSession } from '../data/session.js';

const PAGE_SIZE = 25;

/** The filters that are folded away until they are asked for. */
export const FOLDED_FILTERS = [
  'state',
  'kind',
  'tool',
  'caller',
  'assignee',
  'from',
  'to',
] as const;

export interface View {
  name: string;
  label: string;
  query: TaskQuery;
  empty: [title: string, hint: string];
}

/** The lists that this person has. The inbox opens on the first. */
export function useViews(): [View, ...View[]] {
  const { caller } = useSession();
  const appear = 'Requests appear here as soon as an agent needs';
  const decide: View = {
    name: 'decide',
    label: 'To decide',
    query: { answerable: true, sort: 'deadline' },
    empty: ['Nothing is waiting for you', `${appear} you, the most urgent first.`],
  };
  const waiting: View = {
    name: 'waiting',
    label: 'Waiting',
    query: { state: 'input-required', sort: 'deadline' },
    empty: ['Nothing is waiting', `${appear} a person.`],
  };
  const mine: View = {
    name: 'mine',
    label: 'Mine',
    query: { state: 'live', assignee: caller.id, sort: 'deadline' },
    empty: ['Nothing is assigned to you', 'Open a task to assign it to yourself.'],
  };
  const all: View = {
    name: 'all',
    label: 'All',
    query: { sort: 'newest' },
    empty: ['No tasks yet', 'Every task that you may see is listed here.'],
  };
  return onlyAudits(caller) ? [waiting, all] : [decide, waiting, mine, all];
}

export function useView(): View {
  const [views, [{ show, state }]] = [useViews(), useFilters()];
  // Every other list has a state of its own.
  const wanted = state ? 'all' : show;
  return views.find(({ name }) => name === wanted) ?? views[0];
}

/** One page at a time, so that a change costs the same with thousands of tasks as with ten. */
export function useList(): UseQueryResult<TaskPage> {
  const [filters] = useFilters();
  return usePage({
    ...useView().query,
    ...pick(filters, ['q', 'sort', ...FOLDED_FILTERS]),
    ...spanOf(filters),
    agent: useAgentFilter(),
    pageToken: filters.page || undefined,
  });
}

/** How many tasks the first list has, whatever is searched for. `undefined` for none. */
export function useCount(): string | undefined {
  const { data } = usePage({ ...useViews()[0].query, agent: useAgentFilter() });
  return data?.total ? totalOf(data) : undefined;
}

export function totalOf({ total, totalIsCapped }: TaskPage): string {
  return `${total.toLocaleString()}${totalIsCapped ? '+' : ''}`;
}

function usePage(filter: TaskQuery): UseQueryResult<TaskPage> {
  const query = { ...filter, pageSize: PAGE_SIZE };
  return useQuery({
    queryKey: ['tasks', query],
    queryFn: ({ signal }) => api.listTasks(query, { signal }),
    // The rows stay while a search is typed, or each key would blank the list.
    placeholderData: keepPreviousData,
    refetchInterval: ({ state }) => refetchInterval(state, state.data?.catchingUp),
    // The count in the title is what a hidden tab is kept open for.
    refetchIntervalInBackground: true,
  });
}
