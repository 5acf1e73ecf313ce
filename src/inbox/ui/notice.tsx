import { CircleAlert, CircleCheck, Info, TriangleAlert } from 'lucide-react';
import type { ReactNode } from 'react';

const ICONS = { info: Info, good: CircleCheck, warn: TriangleAlert, bad: CircleAlert };

export interface NoticeProps {
  tone?: keyof typeof ICONS;
  children: ReactNode;
}

export function Notice({ tone = 'info', children }: NoticeProps): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className="notice" data-tone={tone} role={/warn|bad/.test(tone) ? 'alert' : 'status'}>
      <Icon />
      <div>{children}</div>
    </div>
  );
}
