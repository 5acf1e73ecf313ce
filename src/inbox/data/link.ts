/** The link from an email, if that is what opened this page. */

import { LINK_PAGE } from '../../core/links.js';

/**
 * Takes the link's token out of the address, so that it is in no bookmark or copied link. The tab keeps
 * it for a reload. `undefined` on any other page.
 */
export function takeLinkToken(root: string): string | undefined {
  if (location.pathname !== root + LINK_PAGE) return undefined;
  // A second link that is opened in this tab differs only in its fragment.
  addEventListener('hashchange', () => location.reload());
  const [given] = /[\w.-]+/.exec(location.hash) ?? [];
  history.replaceState(null, '', location.pathname);
  const name = `holdpoint link ${root}`;
  try {
    if (given) sessionStorage.setItem(name, given);
    return sessionStorage.getItem(name) ?? '';
  } catch {
    // Storage is forbidden, so the link lasts only as long as the page.
    return given ?? '';
  }
}
