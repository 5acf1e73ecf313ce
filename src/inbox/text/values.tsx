import type { ReactNode } from 'react';
import { isObject, type Json, type JsonObject } from '../../core/json.js';
import { Text } from './text.js';

const LINE_LENGTH = 60;

/** Named values, such as a call's arguments. Nothing is folded away or cut. */
export function Values({ values }: { values: JsonObject }): ReactNode {
  const entries = Object.entries(values);
  if (entries.length === 0) return <p className="muted">None</p>;
  return (
    <dl className="values">
      {entries.map(([name, value]) => (
        <div key={name} data-long={JSON.stringify(value).length > LINE_LENGTH}>
          <dt>
            <Text>{name}</Text>
          </dt>
          <dd>
            <Value value={value} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function Value({ value }: { value: Json }): ReactNode {
  if (isObject(value) && Object.keys(value).length > 0) return <Values values={value} />;
  return (
    <code>
      <Text>{textOfValue(value)}</Text>
    </code>
  );
}

function textOfValue(value: Json): string {
  if (typeof value === 'string') return needsQuotes(value) ? `"${value}"` : value;
  const line = JSON.stringify(value);
  return line.length <= LINE_LENGTH ? line : JSON.stringify(value, null, 2);
}

/** It could be taken for a value of another type, or has edges that would not show. */
function needsQuotes(text: string): boolean {
  return text !== text.trim() || /^(|true|false|null|-?[\d.]+(e[+-]?\d+)?)$|^["[{]/.test(text);
}
