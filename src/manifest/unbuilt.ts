import type { Field } from './field.js';
import type { Report } from './report.js';
import { isPackagedTool } from './rules.js';

interface Unbuilt {
  key: string;
  /** Absent: the key is refused whatever it holds. */
  when?: (field: Field, report: Report) => boolean;
  complaint?: string;
}

/** What the schema knows and the runtime does not act on. It is refused, never ignored. */
const UNBUILT: Unbuilt[] = [
  {
    key: 'artifacts.*',
    when: isPackagedTool,
    complaint: 'is not built in, and WASM tools are not supported yet. Give it a source or an mcp.',
  },
];

export function refuseUnbuilt(root: Field, report: Report): void {
  for (const { key, when = (field: Field) => field.given, complaint } of UNBUILT) {
    for (const field of root.find(key).filter((field) => when(field, report))) {
      report.refuse(field, complaint ?? 'is not supported yet. Remove it.');
    }
  }
}
