import type { ReactNode } from 'react';
import { focusOnMount, submitOnCtrlEnter } from '../ui/keyboard.js';

export interface TextFormProps {
  label: string;
  text: string;
  frozen: boolean;
  focused?: boolean;
  onChange(text: string): void;
  onSubmit(): void;
  /** The buttons. */
  children: ReactNode;
}

export function TextForm(props: TextFormProps): ReactNode {
  return (
    <form
      className="stack"
      onSubmit={(event) => {
        event.preventDefault();
        props.onSubmit();
      }}
    >
      <label className="field">
        <span className="label">{props.label}</span>
        <textarea
          ref={props.focused ? focusOnMount : undefined}
          value={props.text}
          readOnly={props.frozen}
          onChange={({ target }) => props.onChange(target.value)}
          onKeyDown={submitOnCtrlEnter}
        />
      </label>
      {props.children}
    </form>
  );
}
