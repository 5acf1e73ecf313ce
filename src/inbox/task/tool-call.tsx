import { Check, CircleDashed, X } from 'lucide-react';
import type { ReactNode } from 'react';
import { isObject, type Json } from '../../core/json.js';
import { oneLine } from '../../core/text.js';
import type { ToolEntry } from '../../core/transcript.js';
import { Text, Verbatim } from '../text/text.js';
import { Value } from '../text/values.js';

export interface ToolCallProps {
  call: { toolName: string; input: Json };
  result?: ToolEntry;
  /** The task has ended, so no result will come. */
  ended: boolean;
}

export function ToolCall({ call, result, ended }: ToolCallProps): ReactNode {
  const Icon = result ? (result.isError ? X : Check) : CircleDashed;
  const fate = result ? oneLine(result.text, 120) : ended ? 'No result' : 'Waiting';
  const asked = isObject(call.input) && call.input.prompt;
  const gist = typeof asked === 'string' ? `${oneLine(asked, 80)} · ${fate}` : fate;
  return (
    <details className="call" data-tone={result && (result.isError ? 'bad' : 'good')}>
      <summary>
        <Icon aria-label={result?.isError ? 'Error' : undefined} />
        <code>
          <Text>{call.toolName}</Text>
        </code>
        <span className="one-line muted">
          <Text>{gist}</Text>
        </span>
      </summary>
      <div>
        <p className="caption">Arguments, as the model gave them</p>
        <Value value={call.input} />
        {result && <p className="caption">{result.isError ? 'Error' : 'Result'}</p>}
        {result && <Verbatim>{result.text}</Verbatim>}
      </div>
    </details>
  );
}
