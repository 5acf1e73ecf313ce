import { Check, Hourglass, X } from 'lucide-react';
import { memo, type ReactNode, useState } from 'react';
import type { AuditEntry } from '../../core/audit.js';
import { namesIn } from '../../core/caller.js';
import type { ApprovalRequest, Preview, RoundRequest } from '../../core/round.js';
import { listed } from '../../core/text.js';
import { FileCard } from '../task/files.js';
import { webAddress } from '../text/address.js';
import { Diff } from '../text/diff.js';
import { Markdown } from '../text/markdown.js';
import { Text, Verbatim } from '../text/text.js';
import { Values } from '../text/values.js';
import { Notice } from '../ui/notice.js';
import { Moment } from '../ui/time.js';
import { approversAt, type Ending } from './trail.js';

/** The prompt of a gate that has no words of its own repeats the arguments, which follow it here. */
export function promptOf(request: RoundRequest): string {
  if (request.kind !== 'approval') return request.prompt;
  const { prompt, tool, args } = request;
  return prompt === `Run ${tool} with ${JSON.stringify(args)}?` ? `Run ${tool}?` : prompt;
}

/** Such an approval is about no call. */
export function isBudget(request: RoundRequest): boolean {
  return request.kind === 'approval' && request.reason === 'budget';
}

interface DetailsProps {
  /** The task that has the file of the request's preview. */
  taskId: string;
  request: RoundRequest;
}

/** All that a person needs besides the prompt. */
export const Details = memo(function Details({ taskId, request }: DetailsProps): ReactNode {
  const call = request.kind === 'approval' || request.kind === 'question' ? request : undefined;
  // Such a question is the call's one argument.
  const isSaid = call?.kind === 'question' && Object.values(call.args ?? {}).join() === call.prompt;
  return (
    <div className="details">
      {request.kind === 'approval' && request.askedAgain && (
        <Notice tone="warn">
          <strong>This needs a new approval.</strong> <Text>{request.askedAgain}</Text>
        </Notice>
      )}
      {request.kind === 'approval' && request.reason === 'outcome-unknown' && (
        <Notice tone="warn">
          <strong>This call was cut off, and may already have taken effect.</strong> Find out before
          you approve running it again.
        </Notice>
      )}
      {call?.tool && call.args && !isSaid && !isBudget(request) && (
        <div>
          <h3 className="caption">
            Arguments of{' '}
            <code>
              <Text>{call.tool}</Text>
            </code>
          </h3>
          <Values values={call.args} />
        </div>
      )}
      {call?.preview?.file && <FileCard taskId={taskId} file={call.preview.file} open />}
      {call?.preview && !call.preview.file && <PreviewOf preview={call.preview} />}
      {request.kind === 'url' && <Address url={request.url} />}
      {request.kind === 'approval' ? (
        <Consequences request={request} />
      ) : (
        request.expiresAt && (
          <p className="hint">
            If no one answers: <Silence request={request} />
          </p>
        )
      )}
    </div>
  );
});

function PreviewOf({ preview: { mediaType, text } }: { preview: Preview }): ReactNode {
  const [source, setSource] = useState(false);
  const isMarkdown = /^text\/markdown\b/i.test(mediaType);
  const Plain = /^text\/x-diff\b/i.test(mediaType) ? Diff : Verbatim;
  return (
    <div>
      <div className="section-head">
        <h3 className="caption">Preview</h3>
        {isMarkdown && (
          <button type="button" className="small quiet" onClick={() => setSource(!source)}>
            {source ? 'Show formatted' : 'Show source'}
          </button>
        )}
      </div>
      {isMarkdown && !source ? (
        <div className="framed">
          <Markdown>{text}</Markdown>
        </div>
      ) : (
        <Plain>{text}</Plain>
      )}
    </div>
  );
}

/** The host as the browser will read it, so that neither a user name nor a look-alike hides it. */
function Address({ url }: { url: string }): ReactNode {
  const address = webAddress(url);
  return (
    <>
      <div className="framed address">
        {address && <strong>{address.host}</strong>}
        <code className="muted">
          <Text>{url}</Text>
        </code>
      </div>
      {!address && <Notice tone="warn">This is not a web address, so it is not linked.</Notice>}
      {address?.protocol === 'http:' && <Notice tone="warn">This address is not encrypted.</Notice>}
      {address?.host.includes('xn--') && (
        <Notice tone="warn">This host has letters that may imitate another's.</Notice>
      )}
    </>
  );
}

function Consequences({ request }: { request: ApprovalRequest }): ReactNode {
  const { decisions, onApprove = 'The call runs.', onReject = 'The call does not run.' } = request;
  return (
    <dl className="consequences">
      {(decisions.includes('approve') || decisions.includes('edit')) && (
        <div data-tone="good">
          <dt>
            <Check /> If approved
          </dt>
          <dd>
            <Text>{onApprove}</Text>
          </dd>
        </div>
      )}
      {decisions.includes('reject') && (
        <div data-tone="bad">
          <dt>
            <X /> If rejected
          </dt>
          <dd>
            <Text>{onReject}</Text>
          </dd>
        </div>
      )}
      <div data-tone="plain">
        <dt>
          <Hourglass /> If no one answers
        </dt>
        <dd>
          <Silence request={request} />
        </dd>
      </div>
    </dl>
  );
}

function Silence({
  request: { expiresAt, onTimeout, kind },
}: {
  request: RoundRequest;
}): ReactNode {
  if (!expiresAt) return 'The task keeps waiting.';
  const goesOn = kind === 'approval' ? 'It counts as rejected' : 'The agent goes on without it';
  return (
    <>
      {onTimeout === 'fail' ? 'The task fails' : goesOn} on <Moment at={expiresAt} brief />.
    </>
  );
}

export interface QuorumProps {
  request: ApprovalRequest;
  open: boolean;
  /** The last answer to the request, or its expiry. */
  ending?: Ending;
  trail: AuditEntry[];
}

/** Only an open request has a count, which would otherwise read as if more could come. */
export function Quorum({ request, open, ending, trail }: QuorumProps): ReactNode {
  const { quorum, roles, approvedBy = [] } = request;
  const approvers = (!open && ending ? approversAt(ending) : approvedBy).map(namesIn(trail));
  const soFar = approvers.length > 0 ? `Approved by ${listed(approvers, 'and')}. ` : '';
  const always = request.alwaysBy?.map(namesIn(trail));
  const forLater = open && always ? `For later calls too: ${listed(always, 'and')}. ` : '';
  const closed =
    approvers.length < quorum ? `It closed without the ${quorum} approvals that it needed.` : '';
  return (
    <p className="quorum">
      {open && (
        <>
          <progress value={approvers.length} max={quorum} aria-label="Approvals" />
          <strong>
            {approvers.length} of {quorum} approvals
          </strong>
        </>
      )}
      <span className="muted">
        <Text>{soFar + forLater + (open ? `Needs the role ${listed(roles, 'or')}.` : closed)}</Text>
      </span>
    </p>
  );
}
