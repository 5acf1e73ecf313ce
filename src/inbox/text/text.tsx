import type { ReactNode } from 'react';
import { revealInvisible } from './invisible.js';

/** All text from a model, a tool or a person goes through this. */
export function Text({ children }: { children: string }): ReactNode {
  const pieces = revealInvisible(children).map(({ text, mark }, index) =>
    mark ? (
      <mark key={index} title="Invisible characters">
        {text}
      </mark>
    ) : (
      text
    ),
  );
  return <span className="text">{pieces}</span>;
}

/** Text as it is, in a box. */
export function Verbatim({ children }: { children: string }): ReactNode {
  return (
    <pre className="verbatim">
      <Text>{children}</Text>
    </pre>
  );
}
