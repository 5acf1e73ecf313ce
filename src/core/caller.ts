/** Where a person answers. `api` is every way but the other three: commands, programs and A2A. */
export const CHANNELS = ['inbox', 'slack', 'email', 'api'] as const;
export type Channel = (typeof CHANNELS)[number];

/** Who is asking or answering, as authentication found them. Never taken from a message. */
export interface Caller {
  /** A credential's name, `credential/user` for a delegate's user, or `oidc:subject`. */
  id: string;
  roles: string[];
  /** They hold an auditor's role, which `roles` leaves out. It is set only for a read. */
  auditor?: true;
  /** For a delegate's user: the name that the delegate gave. */
  user?: string;
  /** For a delegate's user: the credential that spoke for them. */
  via?: string;
  /** As the sign-in provider gave them. They are for people to read: only `id` says who it is. */
  name?: string;
  email?: string;
  /** Where their reply or comment was made. Absent: `api`. */
  channel?: Channel;
}

/** The id of whoever holds the token: the caller's own, or that of the delegate that speaks for them. */
export function credentialOf({ id, via }: Pick<Caller, 'id' | 'via'>): string {
  return via ?? id;
}

/** Who did something, as a task's trail keeps it. */
export interface Attribution {
  actor: string;
  /** The delegate credential that spoke for the actor. */
  via?: string;
  /** The actor's name and email at the time, if their sign-in gave them. */
  actorName?: string;
  actorEmail?: string;
  /** Of a reply or a comment that was made in the inbox, in Slack or by email. */
  channel?: Channel;
}

export function actedBy({ id, via, name, email, channel }: Omit<Caller, 'roles'>): Attribution {
  return {
    actor: id,
    ...(via && { via }),
    ...(name && { actorName: name }),
    ...(email && { actorEmail: email }),
    ...(channel && { channel }),
  };
}

/**
 * A caller as people read it: `Name (email)`. Anyone can choose their own name, so it never stands
 * alone: with no email, the id follows it. The result is plain text, not markup.
 */
export function displayName({ id, name, email = id }: Omit<Caller, 'roles'>): string {
  return name && name !== email ? `${name} (${email})` : email;
}

/** The `displayName` of whoever did something. */
export function displayActor({ actor, actorName, actorEmail }: Attribution): string {
  return displayName({ id: actor, name: actorName, email: actorEmail });
}

/** Turns ids, such as those in `approvedBy`, into the names under which they last acted in a trail. */
export function namesIn(trail: readonly Attribution[]): (id: string) => string {
  const named = trail.filter(({ actorName, actorEmail }) => actorName || actorEmail);
  const names = new Map(named.map((entry) => [entry.actor, displayActor(entry)]));
  return (id) => names.get(id) ?? id;
}

/**
 * An email address in lower case, as it is compared, or `undefined` for any other text. The id of a
 * caller is never one, even if it holds one: it then has a `:` or a `/`.
 */
export function emailIn(text: string): string | undefined {
  if (!/^[^\s@:/]+@[^\s@:/]+$/.test(text)) return undefined;
  // Beyond ASCII, lower case would turn other people's addresses into this one.
  return text.replace(/[A-Z]/g, (capital) => capital.toLowerCase());
}

/** The role that sees every task, and decides the approvals that name no role. */
export const OPERATOR_ROLE = 'operator';

/** In a request's roles, stands for whoever started the task. No one holds it. */
export const REQUESTER_ROLE = 'requester';

/** Everyone, when the manifest has no `authentication`. */
export const OPERATOR: Caller = { id: 'operator', roles: [OPERATOR_ROLE] };

/** Whoever signals a task from Temporal's own UI or CLI. */
export const TEMPORAL_ACTOR: Caller = { id: 'temporal', roles: [OPERATOR_ROLE] };
