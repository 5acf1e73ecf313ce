import { MutationCache, QueryCache, QueryClient, type QueryKey } from '@tanstack/react-query';
import { createApi, type ErrorCode, HoldpointError } from '../../client/api.js';
import { encodeName } from '../../core/access.js';
import { LINK_ROOT, taskIdIn } from '../../core/links.js';
import { INBOX_HEADER, SHOWN_HEADER } from '../../core/sign-in.js';
import { takeLinkToken } from './link.js';

/** The gateway's path, which is empty unless a proxy or a host's app serves it under one. */
const ROOT = new URL('../..', import.meta.url).pathname.replace(/\/$/, '');
export const INBOX = `${ROOT}/inbox`;
export const HEADERS = { [INBOX_HEADER]: '1' };

/** Streams tell of most changes at once. This catches the rest. */
export const REFETCH_MS = 30_000;

/** How soon a view that could not be read tries again. */
export const RETRY_MS = 3000;

export function refetchInterval({ error }: { error: unknown }, isBehind = false): number {
  return isBehind || isTransient(error) ? RETRY_MS : REFETCH_MS;
}

const LINK_TOKEN = takeLinkToken(ROOT);
const BY_LINK = { url: ROOT + LINK_ROOT, headers: { authorization: `Bearer ${LINK_TOKEN}` } };

/** Set if the page was opened by the link in an email, which is then its only credential. */
export const LINKED_TASK = LINK_TOKEN === undefined ? undefined : taskIdIn(LINK_TOKEN) || 'none';

const shownHeaders: Record<string, string> = { ...HEADERS };

/** Acts as the caller whom the page shows, or not at all. */
export const api = createApi(LINKED_TASK ? BY_LINK : { url: ROOT, headers: shownHeaders });

/** Acts as whoever is signed in by now. It is only for finding out who that is. */
export const anyonesApi = createApi({ url: ROOT, headers: HEADERS });

export function actOnlyAs(callerId: string): void {
  shownHeaders[SHOWN_HEADER] = encodeName(callerId);
}

export const queries = new QueryClient({
  queryCache: new QueryCache({
    onError(error, query) {
      // What could be read once is not kept on show after it has been refused.
      if (hasCode(error, 'forbidden', 'not-found')) query.setState({ data: undefined });
      if (query.queryKey[0] !== 'session') noticeRefusal(error);
    },
  }),
  mutationCache: new MutationCache({ onError: noticeRefusal }),
  // A write that waited for the network could be sent long after its sender had changed their mind.
  defaultOptions: {
    queries: { retry: false, networkMode: 'always' },
    mutations: { networkMode: 'always' },
  },
});

export function hasCode(error: unknown, ...codes: ErrorCode[]): boolean {
  return error instanceof HoldpointError && codes.includes(error.code);
}

export function isTransient(error: unknown): boolean {
  return error instanceof HoldpointError && error.transient;
}

/** A refusal may mean that the session has ended, is someone else's, or has lost a role. */
export function noticeRefusal(error: unknown): void {
  if (hasCode(error, 'unauthenticated', 'forbidden', 'not-found')) void refresh(['session']);
}

const waiting = new Set<string>();

/**
 * Fetches again once the fetch in flight, which may predate the news, is done. To cancel that one
 * would show nothing for as long as news came faster than answers.
 */
export async function refresh(queryKey: QueryKey): Promise<void> {
  const name = JSON.stringify(queryKey);
  if (waiting.has(name)) return;
  waiting.add(name);
  await queries.refetchQueries({ queryKey, fetchStatus: 'fetching' }, { cancelRefetch: false });
  waiting.delete(name);
  await queries.invalidateQueries({ queryKey }, { cancelRefetch: false });
}

export function refreshTask(taskId: string): Promise<void> {
  void refresh(['tasks']);
  return refresh(['task', taskId]);
}

/** Not `randomUUID`, which browsers withhold from pages served over plain http. */
export function newKey(): string {
  return crypto.getRandomValues(new Uint32Array(4)).join('-');
}
