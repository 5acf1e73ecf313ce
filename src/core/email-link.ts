/** What the gateway and the inbox's page agree on about the link in an email. */

/** The page that a link opens. The link's token is the address's fragment. */
export const LINK_PAGE = '/inbox/request';

/** Below this, `/api` has the few routes of the operator API that take a link's token. */
export const LINK_ROOT = '/email';

/** A token begins with its task's id, so that the page knows what to ask for. */
export function taskIdIn(token: string): string {
  return token.split('.')[0] as string;
}
