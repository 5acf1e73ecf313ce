import { ArrowUpRight } from 'lucide-react';
import type { ReactNode } from 'react';
import type { UrlRequest } from '../../core/round.js';
import { webAddress } from '../text/address.js';
import type { Answering } from './use-answer.js';

/** Opening and agreeing are apart: the agent goes on at once, so the visit should be over by then. */
export function UrlAnswer({
  request,
  ready,
  send,
}: { request: UrlRequest } & Answering): ReactNode {
  const address = webAddress(request.url);
  return (
    <>
      <p className="hint">Open it if you trust the host. Confirm once you are done there.</p>
      <fieldset className="actions" disabled={!ready}>
        {address && (
          <a
            className="button primary"
            href={address.href}
            target="_blank"
            rel="noreferrer"
            inert={!ready}
          >
            <span className="one-line">Open {address.host}</span> <ArrowUpRight />
          </a>
        )}
        <button type="button" onClick={() => send({ action: 'accept' })}>
          Confirm
        </button>
        <button type="button" className="quiet" onClick={() => send({ action: 'decline' })}>
          Decline
        </button>
      </fieldset>
    </>
  );
}
