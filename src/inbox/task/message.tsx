/** A message about a task, and the box in which one is written. */

import { useMutation } from '@tanstack/react-query';
import { Bot, UserRound } from 'lucide-react';
import { type ReactNode, useRef } from 'react';
import type { NewMessage } from '../../core/api.js';
import { isTransient, newKey, refreshTask } from '../data/client.js';
import { TextForm } from '../request/text-form.js';
import { Text } from '../text/text.js';
import { useKept } from '../ui/kept.js';
import { Notice } from '../ui/notice.js';
import { Ago } from '../ui/time.js';

/** With no `from`, it is the agent's. */
export function Message(props: { from?: string; at?: string; children: ReactNode }): ReactNode {
  const { from, at, children } = props;
  return (
    <div className="message" data-agent={!from}>
      <span className="avatar">{from ? <UserRound /> : <Bot />}</span>
      <div>
        <p className="label">
          <Text>{from ?? 'Agent'}</Text>{' '}
          {at && (
            <span className="hint">
              <Ago at={at} />
            </span>
          )}
        </p>
        {children}
      </div>
    </div>
  );
}

export interface MessageBoxProps<Receipt> {
  taskId: string;
  /** Tells the draft from others of the task that have the same label. */
  about?: string;
  label: string;
  button: string;
  /** What sending does, and what it does not. */
  hint: string;
  focused?: boolean;
  /** Why nothing more can be sent. The box then stays only while it holds unsent text. */
  closed?: string;
  send(message: NewMessage): Promise<Receipt>;
  /** What to tell the sender once it has arrived. */
  describe?(receipt: Receipt): string;
}

/** What is typed stays until it has arrived. */
export function MessageBox<Receipt>(props: MessageBoxProps<Receipt>): ReactNode {
  const { taskId, about = '', label, closed } = props;
  const [text, setText] = useKept(`${taskId} ${about} ${label}`, '');
  const key = useRef(newKey());
  const sending = useMutation({
    mutationFn: () => props.send({ text, idempotencyKey: key.current }),
    async onSuccess() {
      await refreshTask(taskId);
      key.current = newKey();
      setText('');
    },
  });
  const { data, error, isPending } = sending;
  if (closed && !text) return null;
  return (
    <TextForm
      label={label}
      text={text}
      frozen={isPending}
      focused={props.focused}
      onChange={setText}
      onSubmit={sending.mutate}
    >
      <div className="send">
        <button type="submit" disabled={!text.trim() || isPending || !!closed}>
          {props.button}
        </button>
        <p className="hint">{closed ?? props.hint}</p>
      </div>
      {error && (
        <Notice tone="bad">
          <Text>{error.message}</Text> {isTransient(error) && 'It is safe to send it again.'}
        </Notice>
      )}
      {data && !text && props.describe && (
        <Notice>
          <Text>{props.describe(data)}</Text>
        </Notice>
      )}
    </TextForm>
  );
}
