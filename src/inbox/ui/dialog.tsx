import { type ReactNode, useId, useLayoutEffect, useRef } from 'react';

export interface DialogProps {
  title: string;
  wide?: boolean;
  /** Escape leaves it open, so that the outcome of what is under way is seen. */
  busy?: boolean;
  onClose(): void;
  children: ReactNode;
}

/** Open for as long as it is rendered. Closing it gives the focus back. */
export function Dialog({ title, wide, busy, onClose, children }: DialogProps): ReactNode {
  const id = useId();
  const ref = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => {
    const dialog = ref.current;
    dialog?.showModal();
    return () => dialog?.close();
  }, []);
  return (
    <dialog
      className={wide ? 'card wide' : 'card'}
      aria-labelledby={id}
      ref={ref}
      onClose={onClose}
      onCancel={(event) => busy && event.preventDefault()}
    >
      <h2 id={id}>{title}</h2>
      {children}
    </dialog>
  );
}
