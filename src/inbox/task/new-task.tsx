import { useMutation } from '@tanstack/react-query';
import { type ReactNode, useState } from 'react';
import { useLocation } from 'wouter';
import type { AgentSummary } from '../../core/api.js';
import type { FileRef } from '../../core/files.js';
import { addressOf, useAgentFilter, useFilters } from '../data/address.js';
import { api, newKey, refresh } from '../data/client.js';
import { useSession, useSeveralAgents } from '../data/session.js';
import { dropKept, useKept } from '../ui/kept.js';
import { focusOnMount, submitOnCtrlEnter, useFocusKept } from '../ui/keyboard.js';
import { Notice } from '../ui/notice.js';
import { Attach, isTooLarge } from './attach.js';

const DRAFT = 'new task';
const DRAFT_AGENT = `${DRAFT} agent`;
const NO_FILES: File[] = [];

export function NewTask(): ReactNode {
  const several = useSeveralAgents();
  const [[filters], filter] = [useFilters(), useAgentFilter()];
  const { agent, choices, choose } = useChoiceOfAgent();
  const [focusesMenu] = useState(several && !agent);
  const [, navigate] = useLocation();
  const [text, setText] = useKept(DRAFT, '');
  const [attached, setAttached] = useKept(`${DRAFT} files`, NO_FILES);
  const [idempotencyKey] = useState(newKey);
  const start = useMutation({
    async mutationFn() {
      const files: FileRef[] = [];
      for (const bytes of attached) {
        files.push(
          await api.upload({ name: bytes.name, mediaType: bytes.type || undefined, bytes }),
        );
      }
      return api.startTask({ text, agent: agent?.name, files, idempotencyKey });
    },
    onSuccess({ task }) {
      dropKept(DRAFT);
      void refresh(['tasks']);
      // A filter that is on follows the new task, or the list would hide it.
      const kept = { ...filters, agent: filter && task.agent };
      navigate(addressOf(`/tasks/${task.taskId}`, kept), { replace: true });
    },
  });
  useFocusKept(start.isPending);
  return (
    <div className="page">
      <header className="task-head">
        <h1>New task</h1>
        {!several && agent?.description && <p className="muted">{agent.description}</p>}
      </header>
      <form
        className="card padded stack"
        onSubmit={(event) => {
          event.preventDefault();
          start.mutate();
        }}
      >
        {several && (
          <div className="field">
            <label className="label" htmlFor="agent">
              For which agent?
            </label>
            <select
              id="agent"
              required
              ref={focusesMenu ? focusOnMount : undefined}
              aria-describedby="about-agent"
              value={agent?.name ?? ''}
              onChange={({ target }) => choose(target.value)}
            >
              {!agent && <option value="">Choose an agent</option>}
              {choices.map(({ name }) => (
                <option key={name}>{name}</option>
              ))}
            </select>
            <p className="hint" id="about-agent">
              {agent?.description}
            </p>
          </div>
        )}
        <label className="field">
          <span className="label">What should {agent?.name ?? 'the agent'} do?</span>
          <textarea
            className="tall"
            ref={focusesMenu ? undefined : focusOnMount}
            value={text}
            readOnly={start.isPending}
            onChange={({ target }) => setText(target.value)}
            onKeyDown={submitOnCtrlEnter}
          />
        </label>
        <Attach files={attached} disabled={start.isPending} onChange={setAttached} />
        {start.error && <Notice tone="bad">{start.error.message}</Notice>}
        <div className="actions">
          <button
            type="submit"
            className="primary"
            disabled={!text.trim() || attached.some(isTooLarge) || start.isPending}
          >
            Start task
          </button>
        </div>
      </form>
    </div>
  );
}

/** Until one is picked, the agent is that of the filter, the service's own, or the only choice. */
function useChoiceOfAgent(): {
  agent?: AgentSummary;
  choices: AgentSummary[];
  choose(name: string): void;
} {
  const { agent: service, agents } = useSession();
  const [picked, choose] = useKept(DRAFT_AGENT, '');
  const wanted = [picked, useAgentFilter(), service.name].find(Boolean);
  const choices = agents.length > 1 ? agents.filter(({ acceptsTasks }) => acceptsTasks) : agents;
  const agent = choices.length === 1 ? choices[0] : choices.find(({ name }) => name === wanted);
  return { agent, choices, choose };
}
