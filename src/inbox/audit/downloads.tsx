import { useMutation } from '@tanstack/react-query';
import { Download } from 'lucide-react';
import type { ReactNode } from 'react';
import type { AuditRow } from '../../core/api.js';
import { auditCsv } from '../../core/audit-text.js';
import { useSeveralAgents } from '../data/session.js';
import { saveAs } from '../ui/save.js';

const FORMATS = {
  json: (rows: AuditRow[]) => `${JSON.stringify(rows, null, 2)}\n`,
  // Without the byte order mark, Excel does not read the file as UTF-8.
  csv: (rows: AuditRow[], withAgent: boolean) => `\ufeff${auditCsv(rows, { withAgent })}`,
};

export function Downloads({
  name,
  read,
}: {
  name: string;
  read(): Promise<AuditRow[]>;
}): ReactNode {
  const withAgent = useSeveralAgents();
  const download = useMutation({
    async mutationFn(format: keyof typeof FORMATS) {
      saveAs(`audit-${name}.${format}`, FORMATS[format](await read(), withAgent));
    },
  });
  return (
    <fieldset className="tools" disabled={download.isPending}>
      {download.isPending && <span className="hint">Reading…</span>}
      {download.error && (
        <span className="problem" role="alert">
          Nothing was saved. {download.error.message}
        </span>
      )}
      {(['json', 'csv'] as const).map((format) => (
        <button
          key={format}
          type="button"
          className="small quiet"
          aria-label={`Download ${format.toUpperCase()}`}
          onClick={() => download.mutate(format)}
        >
          <Download /> {format.toUpperCase()}
        </button>
      ))}
    </fieldset>
  );
}
