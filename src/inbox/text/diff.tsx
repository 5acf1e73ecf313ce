import type { ReactNode } from 'react';
import { Text } from './text.js';

/** A unified diff. Every line is shown, with its sign, whether or not the diff is well formed. */
export function Diff({ children }: { children: string }): ReactNode {
  const lines = children.replace(/\r?\n$/, '').split(/\r?\n/);
  const runs: { start: number; kind: string; lines: string[] }[] = [];
  for (const [start, line] of lines.entries()) {
    const kind = kindOf(lines, start);
    const last = runs.at(-1);
    if (last?.kind === kind) last.lines.push(line);
    else runs.push({ start, kind, lines: [line] });
  }
  return (
    <pre className="verbatim diff">
      {runs.map(({ start, kind, lines }) => (
        <span key={start} data-line={kind}>
          <Text>{`${lines.join('\n')}\n`}</Text>
        </span>
      ))}
    </pre>
  );
}

function kindOf(lines: string[], index: number): string {
  const starts = (offset: number, prefix: string) => lines[index + offset]?.startsWith(prefix);
  // A removed line may begin with dashes too, so a file's header is known by what follows it.
  const isHeader = (at: number) =>
    starts(at, '--- ') && starts(at + 1, '+++ ') && starts(at + 2, '@@');
  if (starts(0, '@@') || isHeader(0) || isHeader(-1)) return 'header';
  return starts(0, '+') ? 'added' : starts(0, '-') ? 'removed' : 'same';
}
