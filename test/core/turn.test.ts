import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { Pause } from '../../src/core/pause.js';
import { changeBetween, withChange } from '../../src/core/round.js';
import { rulesOf } from '../../workflows/rules.js';
import { CallMemory } from '../../workflows/task/call-memory.js';
import { Grants } from '../../workflows/task/grants.js';
import { initialState } from '../../workflows/task/state.js';
import { newTurn, playTurn } from '../../workflows/task/turn.js';

const amount = fc.integer({ min: -1, max: 3 });
const calls = fc.array(
  fc.record({ tool: fc.constantFrom('pay', 'pay_twice', 'note', 'ask'), amount }),
  {
    minLength: 1,
    maxLength: 4,
  },
);

const response = fc.oneof(
  { weight: 4, arbitrary: fc.constant({ action: 'approve' }) },
  { weight: 2, arbitrary: amount.map((amount) => ({ action: 'edit', args: { amount } })) },
  { weight: 2, arbitrary: fc.constant({ action: 'respond', text: 'yes' }) },
  { weight: 1, arbitrary: fc.constantFrom({ action: 'reject' }, { action: 'accept' }) },
);

/** `seen` picks among all the states that rounds have had, so replies go stale and come twice. */
const reply = fc.record({
  seen: fc.oneof({ weight: 3, arbitrary: fc.constant(0) }, { weight: 1, arbitrary: fc.nat(6) }),
  actor: fc.constantFrom(
    'approver-a',
    'approver-b',
    'approver-a',
    'approver-b',
    'requester',
    'stranger',
  ),
  picks: fc.array(fc.tuple(fc.nat(3), response), { minLength: 1, maxLength: 2 }),
});
const events = fc.array(
  fc.oneof(
    { weight: 12, arbitrary: reply },
    { weight: 1, arbitrary: fc.record({ wait: fc.nat(12_000) }) },
  ),
  { minLength: 10, maxLength: 40 },
);

/** `pay` needs one approval and `pay_twice` two. A negative amount is invalid. */
function prepare({ tool, input }) {
  if (input.amount < 0) return { type: 'invalid', reason: 'negative' };
  if (tool === 'ask')
    return { type: 'asks', request: { kind: 'question', key: 'question', prompt: '?' } };
  const args = { amount: input.amount };
  const action = { args, idempotent: false, final: false, timeoutSecs: 1 };
  if (tool === 'note') return { type: 'ready', action };
  const gate = {
    ...{ kind: 'approval', key: tool, prompt: '?', tool, args, schema: {} },
    decisions: ['approve', 'edit', 'reject', 'respond'],
    roles: ['finance'],
    quorum: tool === 'pay' ? 1 : 2,
    excludeRequester: true,
  };
  return { type: 'ready', action, gate };
}

async function play(content, effects) {
  const state = initialState(new Date());
  const memory = new CallMemory([], state.calls);
  const turn = newTurn(memory.propose({ entry: { content } }, 0, 'run'));
  const grants = new Grants(state, { publish() {} });
  await playTurn(turn, {
    memory,
    grants,
    effects: { unread: () => 0, ...effects },
    rules: rulesOf(2),
  });
  return turn;
}

/** Plays one turn against the events, and keeps its own account of who consented to what. */
async function simulate(proposed, script, onTimeout) {
  const shown = [];
  const consents = new Map<string, { args: object; by: Set<string> }>();
  const runs = [];
  const finished = [];
  let now = 0;
  let paused = false;

  function noteConsents({ roundId, actor, responses }, before, after) {
    for (const [key, { action, args }] of Object.entries(responses)) {
      const request = before.requests.find((each) => each.key === key);
      expect(Date.parse(request.expiresAt)).toBeGreaterThan(now);
      if (action === 'approve') {
        const consent = consents.get(`${roundId} ${key}`) ?? { args: request.args, by: new Set() };
        consents.set(`${roundId} ${key}`, { ...consent, by: consent.by.add(actor.id) });
      } else if (action === 'edit') {
        const fresh = after.requests.filter(
          ({ key }) => !before.requests.some((old) => old.key === key),
        );
        const heirs = fresh.filter((each) => each.args.amount === args.amount);
        for (const each of [request, ...heirs]) {
          consents.set(`${roundId} ${each.key}`, { args, by: new Set([actor.id]) });
        }
      } else consents.delete(`${roundId} ${key}`);
    }
  }

  async function pause(inquiries) {
    const policy = { timeoutSecs: 10, onTimeout };
    const terms = { roundId: `rnd_${shown.length}`, requester: 'requester', policy, now };
    let open = new Pause(inquiries, terms);
    paused = true;
    shown.unshift(open.round);
    while (!open.result) {
      // A new run may take the round over at any time, with only JSON to go by.
      if (script.length % 3 === 0) {
        const [round, slots] = JSON.parse(JSON.stringify([open.round, open.saved()]));
        open = new Pause(inquiries, terms);
        open.restore(round, slots);
      }
      const event = script.shift() ?? { wait: 10_000 };
      if ('wait' in event) {
        now += event.wait;
        // An odd wait leaves the timer unfired, as when no worker runs.
        if (event.wait % 2 === 0) open.expire(now);
        continue;
      }
      const { roundId, requests } = shown[event.seen % shown.length];
      const responses = Object.fromEntries(
        event.picks.map(([at, response]) => [
          requests[at % requests.length]?.key ?? 'none',
          response,
        ]),
      );
      const actor = {
        id: event.actor,
        roles: event.actor === 'stranger' ? [] : ['finance', 'operator'],
      };
      const sent = { id: '', roundId, responses, actor, receivedAt: new Date(now).toISOString() };
      const published = open.round;
      const before = structuredClone(published);
      const ruling = await open.hear(sent);
      if ('refusal' in ruling) expect(open.round).toEqual(before);
      else {
        expect(roundId).toBe(before.roundId);
        noteConsents(sent, before, open.round);
        // A reader who is told only what changed must come to the same round.
        expect(withChange(before, changeBetween(published, open.round))).toEqual(open.round);
        shown.unshift(open.round);
      }
    }
    paused = false;
    return open.result;
  }

  const content = proposed.map(({ tool, amount }, at) => ({
    type: 'tool-call',
    toolCallId: `call-${at}`,
    toolName: tool,
    input: { amount },
  }));
  const { timedOut } = await play(content, {
    prepare: async (calls) => calls.map(({ proposal }) => prepare(proposal)),
    pause,
    async run(call) {
      expect(paused).toBe(false);
      runs.push(call);
      return { type: 'result', result: { output: 'ran' } };
    },
    proceed() {},
    report() {},
    finish: async ({ id }) => void finished.push(id),
  });
  return { runs, finished, consents, timedOut };
}

describe('the fate of an approved call', () => {
  async function fatesOf(effects) {
    const fates = [];
    const content = [{ type: 'tool-call', toolCallId: 'a', toolName: 'pay', input: { amount: 1 } }];
    let rounds = 0;
    await play(content, {
      prepare: async (calls) => calls.map(({ proposal }) => prepare(proposal)),
      async pause([inquiry]) {
        const { value } = await inquiry.interpret({ action: 'approve' }, { round: ++rounds });
        return { values: [value], timedOut: false };
      },
      proceed() {},
      report: ({ approval }, fate) => approval && fates.push([approval.settlement.round, fate]),
      async finish() {},
      ...effects,
    }).catch(() => {});
    return fates;
  }

  test('is recorded for a run that was cut off, and again for the run that follows', async () => {
    const outcomes = [{ type: 'unknown' }, { type: 'result', result: { output: 'ran' } }];
    expect(await fatesOf({ run: async () => outcomes.shift() })).toEqual([
      [1, 'unknown'],
      [2, 'succeeded'],
    ]);
  });

  test('is in doubt only if the task stops after it has begun', async () => {
    const stop = () => {
      throw new Error('canceled');
    };
    expect(await fatesOf({ proceed: stop })).toEqual([[1, 'not-run']]);
    expect(await fatesOf({ run: stop })).toEqual([[1, 'unknown']]);
  });
});

test('whatever people send, a gated call runs only as approved, none twice, and each gets one result', async () => {
  const seen = { pay: 0, pay_twice: 0, edited: 0, timedOut: 0 };
  await fc.assert(
    fc.asyncProperty(
      calls,
      events,
      fc.constantFrom('fail', 'continue'),
      async (proposed, script, onTimeout) => {
        const { runs, finished, consents, timedOut } = await simulate(
          proposed,
          [...script],
          onTimeout,
        );

        expect(finished).toEqual(proposed.map((_, at) => `call-${at}`));
        expect(runs.map(({ id }) => id)).toEqual(
          finished.filter((id) => runs.some((run) => run.id === id)),
        );
        if (timedOut) expect(runs).toEqual([]);
        seen.timedOut += Number(timedOut);

        for (const { proposal, action, approval, note } of runs.filter(
          (run) => run.proposal.tool !== 'note',
        )) {
          const place = `${approval.settlement.roundId} ${approval.settlement.key}`;
          const { args, by } = consents.get(place);
          consents.delete(place);
          expect(action.args).toEqual(args);
          expect(args.amount).toBeGreaterThanOrEqual(0);
          expect([...by].every((id) => id.startsWith('approver'))).toBe(true);
          expect(by.size).toBe(proposal.tool === 'pay' ? 1 : 2);
          seen[proposal.tool]++;
          seen.edited += Number(note !== undefined);
        }
      },
    ),
    { seed: 1, numRuns: 2000 },
  );
  // The property would hold of a turn that ran nothing.
  expect(Math.min(...Object.values(seen))).toBeGreaterThan(50);
});
