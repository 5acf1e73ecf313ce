/** Who is signed in, and what the page does when that changes. */

import type { ApiError } from '../../core/api.js';
import type { Caller } from '../../core/caller.js';
import { NOTICE_PARAMETER, type SignInOptions } from '../../core/sign-in.js';
import { dropKept } from '../ui/kept.js';
import { addressOf } from './address.js';
import { actOnlyAs, anyonesApi, HEADERS, hasCode, INBOX, refresh } from './client.js';
import type { InboxSession } from './session.js';

/** The notice with which a page loads after another window has signed someone else in. */
export const SWITCHED = 'switched';

const FILTERS_KEY = `holdpoint filters ${INBOX}`;

/** The agent's other windows in this browser, which share the cookie. */
const windows = new BroadcastChannel(INBOX);
windows.onmessage = ({ data }) => (data === 'signed-out' ? startOver() : refresh(['session']));

/** A page shows one person in its life. For another it loads anew, and so keeps nothing. */
let shown: Caller | undefined;

/** `null` if no one is signed in, or if the page is about to load anew. */
export async function readSession(): Promise<InboxSession | null> {
  const session = await sessionNow();
  if (!session) return null;
  const { caller } = session;
  if (!shown) {
    actOnlyAs(caller.id);
    windows.postMessage('signed-in');
  } else if (caller.id !== shown.id) {
    return startOver(SWITCHED);
  } else if (shown.roles.some((role) => !caller.roles.includes(role))) {
    return startOver();
  }
  shown = caller;
  return session;
}

async function sessionNow(): Promise<InboxSession | null> {
  try {
    return { ...(await anyonesApi.session()), ...(await anyonesApi.agents()) };
  } catch (error) {
    if (hasCode(error, 'unauthenticated')) return null;
    throw error;
  }
}

/** Loads the same view anew, so that nothing of the session stays in memory or in storage. */
function startOver(notice?: string): null {
  dropKept();
  setNotice(notice);
  location.reload();
  return null;
}

/** Why the page was loaded. It leaves the address, so that a reload or a copied link lacks it. */
export function takeNotice(): string | undefined {
  const notice = new URLSearchParams(location.search).get(NOTICE_PARAMETER) ?? undefined;
  if (notice !== undefined) setNotice(undefined);
  return notice;
}

function setNotice(notice: string | undefined): void {
  const address = new URL(location.href);
  if (notice) address.searchParams.set(NOTICE_PARAMETER, notice);
  else address.searchParams.delete(NOTICE_PARAMETER);
  history.replaceState(null, '', address.pathname + address.search);
}

/** What the gateway carries to an identity provider and back: the view and its agent, in a cookie. */
export function viewToReturnTo(): string {
  const agent = new URLSearchParams(location.search).get('agent') ?? undefined;
  return addressOf(location.pathname.slice(INBOX.length).replace(/\/$/, ''), { agent });
}

/** The other filters could outgrow that cookie, so they wait in the tab. */
export function keepFilters(): void {
  sessionStorage.setItem(FILTERS_KEY, JSON.stringify([viewToReturnTo(), location.search]));
}

export function restoreFilters(): void {
  try {
    const [view, search] = JSON.parse(sessionStorage.getItem(FILTERS_KEY) ?? '[]');
    sessionStorage.removeItem(FILTERS_KEY);
    if (view === viewToReturnTo()) history.replaceState(null, '', location.pathname + search);
  } catch {
    // Storage is forbidden, so the view opens with its agent alone.
  }
}

export function signInOptions(): Promise<SignInOptions> {
  return call('sign-in');
}

export async function signIn(token: string): Promise<void> {
  await call('sign-in', { token });
  const session = await sessionNow();
  if (!session) {
    throw new Error(
      "The token is right, but the browser did not keep the cookie. Allow cookies, and use the agent's public address.",
    );
  }
  if (shown && shown.id !== session.caller.id) return void startOver();
  windows.postMessage('signed-in');
  await refresh(['session']);
}

export async function signOut(): Promise<void> {
  await call('sign-out', {});
  windows.postMessage('signed-out');
  startOver();
}

async function call<T>(route: string, body?: object): Promise<T> {
  const response = await fetch(`${INBOX}/${route}`, {
    method: body ? 'POST' : 'GET',
    headers: { ...HEADERS, ...(body && { 'content-type': 'application/json' }) },
    body: JSON.stringify(body),
  }).catch(() => undefined);
  const answer: (T & Partial<ApiError>) | undefined = await response?.json().catch(() => undefined);
  if (response?.ok && answer) return answer;
  throw new Error(answer?.error?.message ?? 'Cannot reach the agent.');
}
