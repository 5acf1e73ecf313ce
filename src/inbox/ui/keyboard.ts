import { type KeyboardEvent, useLayoutEffect, useRef } from 'react';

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

/** A control that is disabled while `busy` loses the focus. This gives it back, if nothing took it. */
export function useFocusKept(busy: boolean): void {
  const held = useRef<Element>(null);
  // It is read before the page changes, since some browsers drop the focus at once.
  const focused = document.activeElement;
  useLayoutEffect(() => {
    if (busy) held.current = focused;
    else if (held.current instanceof HTMLElement && document.activeElement === document.body) {
      held.current.focus({ preventScroll: true });
    }
  }, [busy]);
}
