import type { ReactNode } from 'react';
import { describeCause } from '../../client/task-text.js';
import { hasEnded, type Status } from '../../core/task.js';
import { Markdown } from '../text/markdown.js';
import { Text } from '../text/text.js';
import { Value } from '../text/values.js';
import { Notice } from '../ui/notice.js';

const ENDINGS = { failed: 'failed', rejected: 'was not accepted', canceled: 'was canceled' };

export function Outcome({ status }: { status: Status }): ReactNode {
  if (status.state === 'submitted') {
    return <Notice>The task is stored. It starts when a worker is free to take it.</Notice>;
  }
  if (status.state === 'working' && status.message) {
    return (
      <Notice tone="warn">
        <Text>{status.message}</Text>
      </Notice>
    );
  }
  if (!hasEnded(status)) return null;
  if (status.state !== 'completed') {
    const { state, message = '' } = status;
    return (
      <Notice tone={state === 'canceled' ? 'info' : 'bad'}>
        <strong>The task {ENDINGS[state]}.</strong> <Text>{describeCause(message)}</Text>
      </Notice>
    );
  }
  const { response } = status;
  return (
    <section className="card padded" aria-labelledby="response">
      <h2 id="response" className="caption">
        Response
      </h2>
      {'text' in response ? <Markdown>{response.text}</Markdown> : <Value value={response.data} />}
    </section>
  );
}
