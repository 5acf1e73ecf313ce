import type { ToolSummary } from '../../activities/tools/index.js';
import type { Authentication, Config, Oidc } from '../agents/config.js';
import { credentialsOf } from '../agents/people.js';
import { OPERATOR_ROLE, REQUESTER_ROLE } from '../core/caller.js';
import { listed } from '../core/text.js';

type Gate = NonNullable<ToolSummary['gate']>;

/** One for each gate that no one could ever pass. Such a call would wait, or expire, every time. */
export function gateWarnings(
  tools: ToolSummary[],
  {
    name: agent,
    network,
    lifecycle,
    budget,
  }: Pick<Config, 'name' | 'network' | 'lifecycle' | 'budget'>,
): string[] {
  const gate: Gate | undefined = budget && {
    decisions: ['approve'],
    roles: budget.roles,
    quorum: 1,
    conditional: true,
  };
  return [...tools, { name: 'more budget', gate }].flatMap(({ name, gate }) => {
    // A gate that only takes an answer is a question, which an operator may always answer.
    if (!gate || gate.decisions.every((decision) => decision === 'respond')) return [];
    const roles = [...new Set([...gate.roles, ...(lifecycle.escalate?.roles ?? [])])];
    const why = network.authentication
      ? whyTooFew({ ...gate, roles }, agent, network.authentication)
      : whyNotAlone({ ...gate, roles });
    return why ? `No one can approve ${name}: ${why}` : [];
  });
}

function whyNotAlone({ roles, quorum, excludeRequester }: Gate): string | undefined {
  const open = roles.includes(OPERATOR_ROLE) || roles.includes(REQUESTER_ROLE);
  const needs = [
    ...(open ? [] : [`the role ${listed(roles, 'or')}`]),
    ...(quorum > 1 ? [`${quorum} people`] : []),
    ...(excludeRequester ? ['someone other than the requester'] : []),
  ];
  if (needs.length === 0) return undefined;
  return `it needs ${listed(needs, 'and')}, and with no network.authentication everyone is the one operator. Add credentials there, or change the gate.`;
}

function whyTooFew(gate: Gate, agent: string, authentication: Authentication): string | undefined {
  const { quorum, excludeRequester } = gate;
  const { oidc, auditorRoles = [] } = authentication;
  const roles = gate.roles.filter((role) => !auditorRoles.includes(role));
  if (roles.length === 0) {
    return `it needs the role ${listed(gate.roles, 'or')}, which auditor_roles says only reads. Name another role in the gate.`;
  }
  const senders = credentialsOf(authentication).filter(
    ({ scopes, agents }) =>
      (scopes?.includes('SendMessage') ?? true) && (agents?.includes(agent) ?? true),
  );
  const holders = senders.filter((sender) => sender.roles.some((role) => roles.includes(role)));
  // An identity provider or a delegate can bring any number of people.
  if (oidc?.rolesClaim || holders.some(({ delegate }) => delegate)) return undefined;

  // At best, the task is started by someone who holds none of the roles.
  const hasOutsider = oidc !== undefined || senders.length > holders.length;
  const joins = hasOutsider && roles.includes(REQUESTER_ROLE) && !excludeRequester;
  const sitsOut = !hasOutsider && excludeRequester === true;
  const most = holders.length + Number(joins) - Number(sitsOut);
  if (most >= quorum) return undefined;

  const needs = `${quorum > 1 ? `${quorum} people` : 'someone'} with the role ${listed(roles, 'or')}`;
  const names = listed(
    holders.map(({ name }) => name),
    'and',
  );
  const has = names
    ? `only ${names} can give that`
    : `no credential that may reply to ${agent} has it`;
  return `it needs ${needs}${excludeRequester ? ' besides the requester' : ''}, and ${has}. Give the role to more credentials under network.authentication, or change the gate.`;
}

/** Providers, known by their issuer, whose `sub` differs between access tokens and ID tokens. */
const SPLIT_SUBJECTS = [
  {
    provider: 'Entra',
    issuer: /\/\/[^/]*(microsoftonline|sts\.windows\.net|ciamlogin|b2clogin|chinacloudapi)/i,
    recipe: 'oid',
    isUnsafe: (claims: string[]) => (claims[0] ?? 'sub') === 'sub',
  },
  {
    provider: 'Okta',
    issuer: /\.okta(preview|-emea|-gov)?\.com(\/|$)|\/oauth2\/(default|aus\w+)\/?$/i,
    recipe: '[uid, sub]',
    // A lone `sub` is the word of someone who has mapped it to the user's id at Okta.
    isUnsafe: (claims: string[]) =>
      claims.length === 0 || (claims[0] === 'sub' && claims.length > 1),
  },
];

/** Google and Keycloak give a person one `sub`. */
const ONE_SUBJECT = /^https:\/\/accounts\.google\.com|\/realms\/[^/]+\/?$/;

/** Whether someone with both a session and a bearer token might pass a gate as two people. */
export function subjectWarning(oidc: Oidc | undefined, tools: ToolSummary[]): string | undefined {
  // With no client there is no sign-in, and so only one kind of token.
  if (!oidc?.clientId) return undefined;
  const claims = [oidc.subjectClaim ?? []].flat();
  const risk = 'two callers, who can fill a quorum of two or approve their own request';
  const known = SPLIT_SUBJECTS.find(({ issuer }) => issuer.test(oidc.issuer));
  if (known?.isUnsafe(claims)) {
    return `${known.provider} gives a person one sub in the inbox and another in an access token. That makes them ${risk}. Set network.authentication.oidc.subject_claim: ${known.recipe}`;
  }
  const counting = tools.filter(({ gate }) => gate && (gate.quorum > 1 || gate.excludeRequester));
  if (claims.length > 0 || counting.length === 0 || ONE_SUBJECT.test(oidc.issuer)) return undefined;
  const names = listed(
    counting.map(({ name }) => name),
    'and',
  );
  return `If the provider's sub differs between ID tokens and access tokens, one person is ${risk} (${names}). Set network.authentication.oidc.subject_claim to a claim that is the same in both, or to sub if that is.`;
}
