import { useQuery } from '@tanstack/react-query';
import { type ReactNode, useEffect, useState } from 'react';
import { queries, REFETCH_MS } from './data/client.js';
import { SessionContext } from './data/session.js';
import { readSession, restoreFilters, SWITCHED, takeNotice } from './data/sign-in.js';
import { Shell } from './shell.js';
import { SignIn, Switched } from './sign-in.js';
import { Failure, Loading } from './ui/states.js';

const NOTICE = takeNotice();
restoreFilters();

/** When a session ends, all that was fetched is dropped. What was typed waits for the same person. */
export function App(): ReactNode {
  const query = useQuery({
    queryKey: ['session'],
    queryFn: readSession,
    refetchInterval: REFETCH_MS,
  });
  const session = query.data;
  const [wasSignedIn, setWasSignedIn] = useState(false);
  const [switched, setSwitched] = useState(NOTICE === SWITCHED);
  if (session && !wasSignedIn) setWasSignedIn(true);

  useEffect(() => {
    if (session !== null) return;
    setSwitched(false);
    document.title = 'Sign in · Holdpoint';
    queries.removeQueries({ type: 'inactive' });
    queries.getMutationCache().clear();
  }, [session]);

  if (session === null)
    return <SignIn ended={wasSignedIn} notice={wasSignedIn ? undefined : NOTICE} />;
  if (!session) {
    return (
      <main className="alone">
        {query.error ? <Failure title="Cannot open the inbox" query={query} /> : <Loading />}
      </main>
    );
  }
  if (switched) return <Switched caller={session.caller} onContinue={() => setSwitched(false)} />;
  return (
    <SessionContext value={session}>
      <Shell />
    </SessionContext>
  );
}
