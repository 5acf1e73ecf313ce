import {
  Ban,
  Check,
  CircleDashed,
  Hourglass,
  type LucideIcon,
  Play,
  TriangleAlert,
  X,
} from 'lucide-react';
import type { ReactNode } from 'react';
import { isObject, type Json } from '../../core/json.js';
import { oneLine } from '../../core/text.js';
import type { ToolEntry } from '../../core/transcript.js';
import { Text, Verbatim } from '../text/text.js';
import { Value } from '../text/values.js';
import type { CallState } from './call-state.js';

export interface ToolCallProps {
  call: { toolName: string; input: Json };
  result?: ToolEntry;
  /** For a call that has no result. */
  state?: CallState;
}

const STATES: Record<CallState, [words: string, icon: LucideIcon, tone?: string]> = {
  waiting: ['Waiting', CircleDashed],
  next: ['Next in line', CircleDashed],
  running: ['Running', Play, 'info'],
  outside: ['Waiting for something outside', Hourglass, 'info'],
  'not-run': ['Did not run', Ban],
  unfinished: ['Ended while it waited for an answer', Ban],
  'cut-off': ['Cut off: it may have taken effect', TriangleAlert, 'warn'],
};

export function ToolCall({ call, result, state = 'waiting' }: ToolCallProps): ReactNode {
  const [fate, Icon, tone] = result
    ? [oneLine(result.text, 120), result.isError ? X : Check, result.isError ? 'bad' : 'good']
    : STATES[state];
  const asked = isObject(call.input) && call.input.prompt;
  const gist = typeof asked === 'string' ? `${oneLine(asked, 80)} · ${fate}` : fate;
  return (
    <details className="call" data-tone={tone}>
      <summary>
        <Icon aria-label={result?.isError ? 'Error' : undefined} />
        <code>
          <Text>{call.toolName}</Text>
        </code>
        <span className={result ? 'one-line muted' : 'muted'}>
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
