import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useRef } from 'react';
import type { Acknowledgement, NewMessage } from '../../core/api.js';
import { isTransient, newKey, refreshTask } from '../data/client.js';
import { TextForm } from '../request/text-form.js';
import { Text } from '../text/text.js';
import { useKept } from '../ui/kept.js';
import { Notice } from '../ui/notice.js';

export interface MessageBoxProps {
  taskId: string;
  /** It also names the draft. */
  label: string;
  button: string;
  /** What sending does, and what it does not. */
  hint: string;
  focused?: boolean;
  send(message: NewMessage): Promise<Acknowledgement>;
}

/** A text that is sent about a task, and is no answer to it. What is typed stays until it has arrived. */
export function MessageBox({
  taskId,
  label,
  button,
  hint,
  focused,
  send,
}: MessageBoxProps): ReactNode {
  const [text, setText] = useKept(`${taskId} ${label}`, '');
  const key = useRef(newKey());
  const sending = useMutation({
    mutationFn: () => send({ text, idempotencyKey: key.current }),
    async onSuccess() {
      await refreshTask(taskId);
      key.current = newKey();
      setText('');
    },
  });
  const { error, isPending } = sending;
  return (
    <TextForm
      label={label}
      text={text}
      frozen={isPending}
      focused={focused}
      onChange={setText}
      onSubmit={sending.mutate}
    >
      {error && (
        <Notice tone="bad">
          <Text>{error.message}</Text> {isTransient(error) && 'It is safe to send it again.'}
        </Notice>
      )}
      <div className="send">
        <button type="submit" disabled={!text.trim() || isPending}>
          {button}
        </button>
        <p className="hint">{hint}</p>
      </div>
    </TextForm>
  );
}
