import { type ReactNode, useEffect, useEffectEvent, useState } from 'react';
import type { Json } from '../../core/json.js';
import { useField } from './context.js';

export interface JsonInputProps {
  id: string;
  value?: Json;
  accepts?(value: unknown): boolean;
}

/** For a value that has no better field, and for the whole form. */
export function JsonInput({ id, value, accepts = () => true }: JsonInputProps): ReactNode {
  const { draft, path, secret, frozen, problem } = useField();
  /** Present while the text differs from the value's own: as it is typed, or if it is not JSON. */
  const [typed, setTyped] = useState<{ text: string; readable: boolean }>();
  const unreadable = typed?.readable === false;
  const report = useEffectEvent((is: boolean) => draft.setUnreadable(id, is));
  useEffect(() => {
    report(unreadable);
    return () => report(false);
  }, [unreadable]);

  function read(text: string): boolean {
    try {
      const parsed: Json | undefined = text.trim() ? JSON.parse(text) : undefined;
      if (!accepts(parsed)) return false;
      draft.change(path, parsed);
      return true;
    } catch {
      return false;
    }
  }

  const Input = secret ? 'input' : 'textarea';
  return (
    <>
      <Input
        id={id}
        className="json"
        type={secret ? 'password' : undefined}
        placeholder="JSON"
        spellCheck={false}
        readOnly={frozen}
        aria-invalid={unreadable || problem !== undefined}
        value={typed?.text ?? JSON.stringify(value, null, secret ? 0 : 2) ?? ''}
        onChange={({ target }) => setTyped({ text: target.value, readable: read(target.value) })}
        onBlur={() => unreadable || setTyped(undefined)}
      />
      {unreadable && <p className="problem">Not valid JSON. Text needs its quotes.</p>}
    </>
  );
}
