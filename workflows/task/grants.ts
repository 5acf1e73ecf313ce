import { isStricter } from '../../src/core/access.js';
import { type Consent, termsOf } from '../../src/core/call.js';
import type { Revocation } from '../../src/core/protocol.js';
import type { ApprovalRequest, Draft, Settlement } from '../../src/core/round.js';
import type { Fact, GrantEnd, News } from '../../src/core/snapshot.js';
import type { Grant } from '../../src/core/task.js';
import type { Call, CallBase, ReadyCall } from './call.js';
import type { Publisher } from './publisher.js';

/** A standing approval, with the tool and the terms that it was given for. */
export interface HeldGrant extends Grant {
  origin: string;
  terms: Consent['terms'];
  settlement: Settlement;
}

/** The standing approvals of a task. Each stands in for the approval of later calls of one tool. */
export class Grants {
  readonly #state: { grants: HeldGrant[] };
  readonly #publisher: Pick<Publisher, 'publish'>;

  constructor(state: { grants: HeldGrant[] }, publisher: Pick<Publisher, 'publish'>) {
    this.#state = state;
    this.#publisher = publisher;
  }

  /** Takes in a call whose request has just been settled. */
  give(call: Call): void {
    if (call.stage !== 'ready' || !call.approval?.settlement.always) return;
    const { tool } = call.proposal;
    const { gate, settlement } = call.approval;
    const grant: HeldGrant = {
      tool,
      by: settlement.by,
      at: new Date().toISOString(),
      origin: call.action.origin,
      terms: termsOf(gate),
      settlement,
    };
    this.#state.grants = [...this.#othersThan(tool), grant];
    this.#publish([{ type: 'grant.given', tool, approval: settlement }]);
  }

  /** The approval that a call has by a grant. A grant that no longer meets the tool's gate ends. */
  approvalFor({ proposal, action }: ReadyCall, gate: Draft<ApprovalRequest>): CallBase['approval'] {
    const grant = this.#of(proposal.tool);
    if (!grant) return undefined;
    if (!gate.standing || grant.origin !== action.origin || isStricter(gate, grant.terms)) {
      this.end(grant.tool, { reason: 'gate-changed' });
      return undefined;
    }
    // The worker has a reason of its own to want a person, such as arguments that have changed.
    if (gate.askedAgain) return undefined;
    return { gate, settlement: grant.settlement, standing: true };
  }

  /** Whether a call that has not begun rests on a grant that has ended. */
  wasRevoked({ proposal, approval, resumption }: CallBase): boolean {
    return approval?.standing === true && !resumption && !this.#of(proposal.tool);
  }

  end(tool: string, why: GrantEnd, verdict?: News['verdict']): void {
    const held = this.#of(tool);
    this.#state.grants = this.#othersThan(tool);
    if (held || verdict)
      this.#publish(held ? [{ type: 'grant.ended', tool, ...why }] : [], verdict);
  }

  /** The handler of the `revoke` signal. */
  revoke({ id, tool, by }: Revocation): void {
    this.end(tool, { reason: 'revoked', ...by }, { replyId: id });
  }

  #of(tool: string): HeldGrant | undefined {
    return this.#state.grants.find((grant) => grant.tool === tool);
  }

  #othersThan(tool: string): HeldGrant[] {
    return this.#state.grants.filter((grant) => grant.tool !== tool);
  }

  #publish(facts: Fact[], verdict?: News['verdict']): void {
    const grants = this.#state.grants.map(({ tool, by, at }): Grant => ({ tool, by, at }));
    this.#publisher.publish(undefined, { facts, verdict }, { grants });
  }
}
