import { Bot, ClipboardList, Link2, MessageCircleQuestion, ShieldCheck } from 'lucide-react';
import type { ReactNode } from 'react';
import type { RoundRequest } from '../../core/round.js';
import type { TaskState } from '../../core/task.js';
import { useSeveralAgents } from '../data/session.js';

export const STATE_LABELS: Record<TaskState, string> = {
  submitted: 'Queued',
  working: 'Working',
  'input-required': 'Waiting',
  completed: 'Completed',
  failed: 'Failed',
  rejected: 'Rejected',
  canceled: 'Canceled',
};

const TONES: Partial<Record<TaskState, string>> = {
  working: 'info',
  'input-required': 'warn',
  completed: 'good',
  failed: 'bad',
  rejected: 'bad',
};

export const KIND_LABELS = {
  approval: 'Approval',
  question: 'Question',
  form: 'Form',
  url: 'Link',
};

const ICONS = {
  approval: ShieldCheck,
  question: MessageCircleQuestion,
  form: ClipboardList,
  url: Link2,
};

export function StateBadge({ state }: { state: TaskState }): ReactNode {
  return (
    <span className="badge" data-tone={TONES[state] ?? 'plain'}>
      {STATE_LABELS[state]}
    </span>
  );
}

/** Nothing if there is only one agent, unless a `chain` of delegations stands in its place. */
export function AgentName({ name, chain }: { name: string; chain?: string }): ReactNode {
  if (!useSeveralAgents() && !chain) return null;
  return (
    <span className="agent-name one-line">
      <Bot aria-label="Agent" /> {chain ?? name}
    </span>
  );
}

export function Kind({ kind }: Pick<RoundRequest, 'kind'>): ReactNode {
  const Icon = ICONS[kind];
  return (
    <span className="kind">
      <Icon /> {KIND_LABELS[kind]}
    </span>
  );
}
