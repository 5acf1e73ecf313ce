import { useMutation, useQuery } from '@tanstack/react-query';
import { type ReactNode, useRef, useState } from 'react';
import { type Caller, displayName } from '../core/caller.js';
import { SIGN_IN_FAILURES } from '../core/sign-in.js';
import { INBOX } from './data/client.js';
import { keepFilters, signIn, signInOptions, viewToReturnTo } from './data/sign-in.js';
import { Text } from './text/text.js';
import { Notice } from './ui/notice.js';
import { Failure, Loading } from './ui/states.js';

/** Shown in place of whatever view was opened. `notice` may name why a single sign-on failed. */
export function SignIn({ ended, notice }: { ended: boolean; notice?: string }): ReactNode {
  const view = viewToReturnTo();
  const [token, setToken] = useState('');
  const field = useRef<HTMLInputElement>(null);
  const options = useQuery({ queryKey: ['sign-in'], queryFn: signInOptions });
  const attempt = useMutation({ mutationFn: signIn, onError: () => field.current?.focus() });
  const [, failure] = Object.entries(SIGN_IN_FAILURES).find(([name]) => name === notice) ?? [];
  const singleSignOn = `${INBOX}/oidc/start?${new URLSearchParams({ view })}`;

  if (!options.data) {
    return (
      <main className="alone">
        {options.error ? <Failure title="Cannot sign in" query={options} /> : <Loading />}
      </main>
    );
  }
  const { agent, oidc, host, token: takesTokens = true } = options.data;
  const onlyTokens = !oidc && !host;
  return (
    <main className="alone">
      <form
        className="card sign-in"
        onSubmit={(event) => {
          event.preventDefault();
          attempt.mutate(token);
        }}
      >
        <span className="logo" />
        <header>
          <h1>Sign in to {agent}</h1>
          <p className="muted">
            {ended ? 'Your session has ended.' : 'See what the agent is waiting for.'}
          </p>
        </header>
        {failure && attempt.isIdle && <Notice tone="bad">{failure}</Notice>}
        {host && <HostSignIn {...host} />}
        {host && oidc && <p className="divider">or</p>}
        {oidc && (
          <>
            <a
              className={host ? 'button' : 'button primary'}
              href={singleSignOn}
              onClick={keepFilters}
            >
              Continue with single sign-on
            </a>
            <a
              className="other-account"
              href={`${singleSignOn}&account=other`}
              onClick={keepFilters}
            >
              Use another account
            </a>
          </>
        )}
        {takesTokens && (
          <>
            {!onlyTokens && <p className="divider">or</p>}
            <label className="field">
              <span className="label">Access token</span>
              <input
                type="password"
                autoComplete="current-password"
                ref={field}
                // biome-ignore lint/a11y/noAutofocus: the field is all that there is to do on this page
                autoFocus={onlyTokens}
                aria-invalid={attempt.isError}
                aria-describedby={attempt.isError ? 'token-problem' : undefined}
                value={token}
                onChange={({ target }) => setToken(target.value)}
              />
            </label>
            {attempt.error && (
              <p className="problem" id="token-problem" role="alert">
                {attempt.error.message}
              </p>
            )}
            <button
              type="submit"
              className={onlyTokens ? 'primary' : ''}
              disabled={attempt.isPending}
            >
              Sign in
            </button>
            <p className="hint">
              Whoever runs the agent prints a token with <code>holdpoint token NAME</code>.
            </p>
          </>
        )}
      </form>
    </main>
  );
}

/** The page asks who is signed in whenever its tab is shown again, so coming back is enough. */
function HostSignIn({ signInUrl }: { signInUrl?: string }): ReactNode {
  if (!signInUrl) {
    return <p>Sign in to the app that this inbox is part of, and then come back to this page.</p>;
  }
  return (
    <>
      <p>This inbox uses the sign-in of the app that it is part of.</p>
      <a className="button primary" href={signInUrl}>
        Go to the app's sign-in
      </a>
    </>
  );
}

/** Stands before the inbox, so that no one goes on under a name that they have not noticed. */
export function Switched({
  caller,
  onContinue,
}: {
  caller: Caller;
  onContinue(): void;
}): ReactNode {
  return (
    <main className="alone">
      <section className="card sign-in">
        <span className="logo" />
        <h1>Someone else has signed in</h1>
        <p>
          This browser is now signed in as{' '}
          <strong>
            <Text>{displayName(caller)}</Text>
          </strong>
          . Nothing was sent from this window under that name.
        </p>
        <button type="button" className="primary" onClick={onContinue}>
          Continue under that name
        </button>
      </section>
    </main>
  );
}
