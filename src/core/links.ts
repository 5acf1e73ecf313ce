/** Links into the inbox: to a task, and from an email to one request. */

/** A task's page, for a service whose address is `base`. */
export function taskLink(base: string, taskId: string): string {
  return `${base}/inbox/tasks/${encodeURIComponent(taskId)}`;
}

/** The page that an email's link opens. The link's token is the address's fragment. */
export const LINK_PAGE = '/inbox/request';

/** Below this, `/api` has the few routes of the operator API that take a link's token. */
export const LINK_ROOT = '/email';

/** A token begins with its task's id, so that the page knows what to ask for. */
export function taskIdIn(token: string): string {
  return token.split('.')[0] as string;
}
