import type { KeyboardEvent } from 'react';

/** For a text area: Ctrl+Enter or ⌘+Enter presses its form's submit button, if that is enabled. */
export function submitOnCtrlEnter(event: KeyboardEvent<HTMLTextAreaElement>): void {
  if (event.key !== 'Enter' || !(event.ctrlKey || event.metaKey)) return;
  event.preventDefault();
  event.currentTarget.form?.querySelector<HTMLButtonElement>('[type=submit]')?.click();
}

/** A `ref` that takes the focus when its element appears. */
export function focusOnMount(element: HTMLElement | null): void {
  element?.focus();
}
