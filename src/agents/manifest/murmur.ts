import { isObject } from '../../core/json.js';
import { listed } from '../../core/text.js';
import type { Field } from './field.js';
import type { Report } from './report.js';

/** Murmur's keys that Holdpoint accepts and does not act on, each with what that means. */
const IGNORED: Record<string, string> = {
  mur_version: 'there is no mur to pin',
  observability: 'runs are recorded in Temporal',
  trace: 'runs are recorded in Temporal',
  'artifacts.*.local_source': 'source needs no opting in',
  'artifacts.*.on_overflow': 'hooks have no queue',
  'artifacts.*.prompt_payload': 'the prompt comes from system_prompt or system_prompt_file',
  'inference.command': 'models are called over HTTP',
  'inference.system_prompt_artifact': 'the prompt comes from system_prompt or system_prompt_file',
};

/** Murmur's sections of which Holdpoint reads only these keys. Murmur has many more there. */
const PARTLY_READ: Record<string, string[]> = {
  context: ['max_tokens'],
  'inference.compaction': ['threshold', 'model', 'system_prompt', 'system_prompt_file', 'price'],
};

/** Takes out the keys that have no effect: Murmur's, with a warning, and `x-` keys, which hold anchors. */
export function dropIgnored(root: Field, report: Report): void {
  for (const [pattern, meaning] of Object.entries(IGNORED)) {
    for (const field of root.find(pattern)) {
      ignore(field, meaning, report);
    }
  }
  for (const [section, read] of Object.entries(PARTLY_READ)) {
    for (const field of root
      .find(section)
      .flatMap((each) => (isObject(each.value) ? each.children : []))) {
      if (read.includes(field.key)) continue;
      // In `{ max_tokens:5 }` the value is part of the key. The schema says how to mend that.
      if (/[:=]/.test(field.key)) continue;
      report.warn(field, `has no effect. Of ${section}, Holdpoint reads ${listed(read, 'and')}.`);
      field.remove();
    }
  }
  for (const field of root.children) {
    if (field.key.startsWith('x-')) field.remove();
  }
}

export function ignore(field: Field, meaning: string, report: Report): void {
  if (field.given) report.warn(field, `is a Murmur key that Holdpoint ignores: ${meaning}.`);
  field.remove();
}

/** Where the manifest names its driver; `provider` is Murmur's older spelling. */
export function driverField(root: Field): Field {
  const current = root.at('inference', 'driver', 'artifact');
  const older = root.at('inference', 'provider', 'artifact');
  return older.given && !current.given ? older : current;
}
