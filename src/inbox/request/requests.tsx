import { type ReactNode, useEffect, useState } from 'react';
import { commentsOf } from '../../client/task-text.js';
import type { TaskDetail } from '../../core/api.js';
import { RequestCard } from './request-card.js';
import type { Shown } from './trail.js';

/** Longer than it takes to stop a click that is already on its way. */
const SETTLE_MS = 1000;

/**
 * Every request that this view has shown keeps its card, its place and what was typed into it, so
 * a new one never takes an old one's. When cards do move, no button works for a moment.
 */
export function Requests({ task }: { task: TaskDetail }): ReactNode {
  const { status } = task;
  const round = status.state === 'input-required' ? status.round : undefined;
  const open = (round?.requests ?? []).map((request): Shown => {
    const { roundId = '' } = round ?? {};
    return { id: `${roundId} ${request.key}`, roundId, request };
  });

  const [cards, setCards] = useState(open);
  const fresh = open.filter(({ id }) => !cards.some((card) => card.id === id));
  if (fresh.length > 0) setCards([...cards, ...fresh]);

  const [folded, setFolded] = useState<string[]>([]);
  // An explanation makes its card longer, which moves the cards below it.
  const explained = cards.length > 1 && commentsOf(task).filter(({ key }) => key).length;
  const layout = JSON.stringify([open.map(({ id }) => id), folded, explained]);
  const [settled, setSettled] = useState(layout);
  useEffect(() => {
    const timer = setTimeout(setSettled, SETTLE_MS, layout);
    return () => clearTimeout(timer);
  }, [layout]);

  return cards.map((card) => {
    const current = open.find(({ id }) => id === card.id);
    return (
      <RequestCard
        key={card.id}
        task={task}
        shown={current ?? card}
        open={current !== undefined}
        steady={settled === layout}
        folded={folded.includes(card.id)}
        onFold={() => setFolded((before) => [...before, card.id])}
      />
    );
  });
}
