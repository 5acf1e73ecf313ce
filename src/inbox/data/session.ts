import { createContext, use } from 'react';
import type { AgentList, Session } from '../../core/api.js';
import type { Caller } from '../../core/caller.js';

/** Who is signed in, and the agents that they may reach. */
export type InboxSession = Session & AgentList;

export const SessionContext = createContext<InboxSession | undefined>(undefined);

export function useSession(): InboxSession {
  return use(SessionContext) as InboxSession;
}

/** Whether the page has to say which agent a task is of. */
export function useSeveralAgents(): boolean {
  return useSession().agents.length > 1;
}

/** An auditor with no other role reads everything, and can change nothing. */
export function onlyAudits({ auditor, roles }: Caller): boolean {
  return auditor === true && roles.length === 0;
}
