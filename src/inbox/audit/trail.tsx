import { type ReactNode, useMemo, useState } from 'react';
import type { AuditRow } from '../../core/api.js';
import { describeEntry } from '../../core/audit-text.js';
import { namesIn } from '../../core/caller.js';
import { oneLine } from '../../core/text.js';
import { Link } from '../data/address.js';
import { Text, Verbatim } from '../text/text.js';
import { AgentName } from '../ui/badges.js';
import { Moment } from '../ui/time.js';

/** `linked`: the entries are of several tasks, and each names its own. */
export function Trail({ entries, linked }: { entries: AuditRow[]; linked?: boolean }): ReactNode {
  const nameOf = useMemo(() => namesIn(entries), [entries]);
  const seen = new Map<string, number>();
  return (
    <ol className="card trail">
      {entries.map((entry) => {
        // Not its place in the list, which changes as entries are added above it.
        const name = `${entry.taskId} ${entry.at} ${entry.type}`;
        seen.set(name, (seen.get(name) ?? 0) + 1);
        return (
          <li key={`${name} ${seen.get(name)}`}>
            <Moment at={entry.at} />
            <div>
              <Entry entry={entry} sentence={describeEntry(entry, nameOf)} />
              {linked && <Subject entry={entry} />}
            </div>
          </li>
        );
      })}
    </ol>
  );
}

/** Opens on the whole record, with the request as it was shown. */
function Entry({ entry, sentence }: { entry: AuditRow; sentence: string }): ReactNode {
  const [open, setOpen] = useState(false);
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary data-decision={entry.type === 'input.answered'}>
        <Text>{sentence}</Text>
      </summary>
      {open && <Verbatim>{JSON.stringify(entry, null, 2)}</Verbatim>}
    </details>
  );
}

/** The task and the request that an entry is about. */
function Subject({ entry }: { entry: AuditRow }): ReactNode {
  const { taskId, agent, title } = entry;
  const place =
    'request' in entry
      ? { roundId: entry.roundId, key: entry.request.key }
      : 'approval' in entry && entry.approval;
  // The sentence of a decision names only the tool.
  const isDecision = entry.type === 'input.answered' && entry.request.kind === 'approval';
  return (
    <p className="facts">
      <AgentName name={agent} />
      <Link href={`/tasks/${taskId}`} className="one-line">
        <code>{taskId.slice(0, 12)}</code> <Text>{oneLine(title ?? '', 80)}</Text>
      </Link>
      {place && (
        <span>
          <Text>{`${place.key} in ${place.roundId}`}</Text>
          {isDecision && <Text>{`: “${oneLine(entry.request.prompt, 120)}”`}</Text>}
        </span>
      )}
    </p>
  );
}
