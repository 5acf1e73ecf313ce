/** What a view shows in place of its content. */

import { CloudAlert, type LucideIcon } from 'lucide-react';
import type { ReactNode } from 'react';
import { Text } from '../text/text.js';

export interface EmptyProps {
  icon: LucideIcon;
  title: string;
  children?: ReactNode;
  action?: ReactNode;
}

export function Empty({ icon: Icon, title, children, action }: EmptyProps): ReactNode {
  return (
    <div className="empty">
      <Icon />
      <h2>{title}</h2>
      <p>{children}</p>
      {action}
    </div>
  );
}

export function Loading(): ReactNode {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <span />
      <span />
      <span />
    </div>
  );
}

export interface FailureProps {
  title: string;
  query: { error: Error | null; refetch(): unknown };
  /** A better way on than to try again. */
  children?: ReactNode;
}

export function Failure({ title, query, children }: FailureProps): ReactNode {
  const retry = (
    <button type="button" onClick={() => query.refetch()}>
      Try again
    </button>
  );
  return (
    <Empty icon={CloudAlert} title={title} action={children || retry}>
      <Text>{query.error?.message ?? ''}</Text>
    </Empty>
  );
}
