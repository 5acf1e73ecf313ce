/** A view's search, filters, order and page are in its address, so they outlast a reload and can be shared. */

import type { ReactNode } from 'react';
import { type LinkProps, Link as PlainLink, useLocation } from 'wouter';
import { useSearch } from 'wouter/use-browser-location';
import { useSeveralAgents } from './session.js';

/** An empty value is the same as none. */
export type Filters = Record<string, string | undefined>;

export const SECTIONS = {
  inbox: 'Inbox',
  audit: 'Audit',
  insights: 'Insights',
  schedules: 'Schedules',
};

export type Section = keyof typeof SECTIONS;

/** A task's page and a new task's are in the inbox, beside the list. */
export function sectionOf(path: string): Section {
  return Object.hasOwn(SECTIONS, path.slice(1)) ? (path.slice(1) as Section) : 'inbox';
}

export function addressOf(path: string, filters: Filters): string {
  const given = Object.entries(filters).filter((entry): entry is [string, string] => !!entry[1]);
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

/** With `replace`, Back skips the change, as it should each key that is typed. */
export type ChangeFilters = (changes: Filters, options?: { replace: boolean }) => void;

/** Any change leads back to the first page, since a page's token belongs to the list that gave it. */
export function useFilters(): [Filters, ChangeFilters] {
  const [path, navigate] = useLocation();
  // The router's own hook decodes the search once more, which would turn a typed "%41" into "A".
  const filters = filtersIn(useSearch());
  const change: ChangeFilters = (changes, options) =>
    navigate(
      addressOf(path, { ...filtersIn(location.search), page: undefined, ...changes }),
      options,
    );
  return [filters, change];
}

function filtersIn(search: string): Filters {
  return Object.fromEntries(new URLSearchParams(search));
}

/** The agent whose tasks are shown, or `undefined` for all of them. */
export function useAgentFilter(): string | undefined {
  const [{ agent }] = useFilters();
  return (useSeveralAgents() && agent) || undefined;
}

/** A link to a view. Within a section it keeps every filter, and between sections the agent. */
export function Link(
  props: LinkProps & { href: string; to?: never; filters?: Filters },
): ReactNode {
  const { href, filters, ...rest } = props;
  const [[path], [current], agent] = [useLocation(), useFilters(), useAgentFilter()];
  const kept = sectionOf(path) === sectionOf(href) ? current : { agent };
  return <PlainLink {...rest} href={addressOf(href, { ...kept, ...filters })} />;
}

/**
 * A span of local days or minutes, both ends included, as the API takes it. What is no such time
 * is passed on as it is, for the API to read or refuse.
 */
export function spanOf({ from, to }: Filters): { from?: string; to?: string } {
  return { from: instant(from, '00:00', '00'), to: instant(to, '23:59', '59.999') };
}

function instant(local: string | undefined, minute: string, second: string): string | undefined {
  const [, day, clock = minute] = /^(\d{4}-\d\d-\d\d)(?:T(\d\d:\d\d))?$/.exec(local ?? '') ?? [];
  return (day && new Date(`${day}T${clock}:${second}`).toJSON()) || local || undefined;
}

/** The named filters that are set, without the spaces that a paste brings. */
export function pick(filters: Filters, names: readonly string[]): Filters {
  return Object.fromEntries(
    names.flatMap((name) => (filters[name]?.trim() ? [[name, filters[name].trim()]] : [])),
  );
}
