import { useMemo, useState } from 'react';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { type Path, withValue } from './changes.js';
import { type Problem, problemsOf } from './validator.js';

/** What is being typed into a form. It changes only where a person changed it. */
export interface Draft {
  schema: JsonObject;
  value: JsonObject;
  /** Those of the fields that were touched, or after `check` all of them. */
  problems: Problem[];
  /** How often `check` has failed. */
  refusals: number;
  change(path: Path, value?: Json): void;
  /** Marks a place whose text is not JSON, and so is not in `value`. */
  setUnreadable(id: string, unreadable: boolean): void;
  /** Whether the value may be sent. */
  check(): boolean;
}

export function useDraft(schema: JsonObject, initial: () => JsonObject): Draft {
  const [value, setValue] = useState(initial);
  const [touched, setTouched] = useState<ReadonlySet<string>>(new Set());
  const [unreadable] = useState(new Set<string>());
  const [refusals, setRefusals] = useState(0);
  const problems = useMemo(() => problemsOf(schema, value), [schema, value]);

  return {
    schema,
    value,
    problems: problems.filter(({ path }) => refusals > 0 || touched.has(path.join('/'))),
    refusals,
    change(path, inner) {
      setTouched((before) => new Set(before).add(path.join('/')));
      setValue((before) => {
        const after = withValue(before, path, inner);
        return isObject(after) ? after : {};
      });
    },
    setUnreadable: (id, is) => void (is ? unreadable.add(id) : unreadable.delete(id)),
    check() {
      const valid = problems.length === 0 && unreadable.size === 0;
      if (!valid) setRefusals(refusals + 1);
      return valid;
    },
  };
}
