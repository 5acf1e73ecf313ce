/** Who is asking or answering, as authentication found them. Never taken from a message. */
export interface Caller {
  /** A credential's name, `credential/user` for a delegate's user, or `oidc:subject`. */
  id: string;
  roles: string[];
  /** For a delegate's user: the name that the delegate gave. */
  user?: string;
  /** For a delegate's user: the credential that spoke for them. */
  via?: string;
}

/** The role that sees every task, and decides the approvals that name no role. */
export const OPERATOR_ROLE = 'operator';

/** In a request's roles, stands for whoever started the task. No one holds it. */
export const REQUESTER_ROLE = 'requester';

/** Everyone, when the manifest has no `authentication`. */
export const OPERATOR: Caller = { id: 'operator', roles: [OPERATOR_ROLE] };

/** Whoever signals a task from Temporal's own UI or CLI. */
export const TEMPORAL_ACTOR: Caller = { id: 'temporal', roles: [OPERATOR_ROLE] };
