/** What the gateway and the inbox's page agree on about the link in an email. */

import type { TaskDetail } from './api.js';
import type { Caller } from './caller.js';

/** The page that a link opens. The link's token is the address's fragment. */
export const LINK_PAGE = '/inbox/request';

/** Below this, `/api` has the few routes that take a link's token. */
export const LINK_ROOT = '/email';

/** `GET /email/api/request`. Of the task, it has only what the card of that one request shows. */
export interface LinkedRequest {
  caller: Caller;
  task: TaskDetail;
}
