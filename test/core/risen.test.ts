import fc from 'fast-check';
import { expect, test } from 'vitest';
import { LIMITS } from '../../src/core/limits.js';
import { rising, splitReply, withNew, withoutClosed } from '../../src/core/risen.js';

const question = (key: string, prompt = key) => ({ kind: 'question' as const, key, prompt });

/** Requests of a few tasks, whose keys clash with each other and with the suffixes that they get. */
const request = fc
  .tuple(fc.constantFrom('a', 'b', 'c'), fc.constantFrom('pay', 'pay_2', 'constructor'))
  .map(([taskId, key]) => ({ taskId, key }));
const steps = fc.array(fc.uniqueArray(request, { selector: (each) => JSON.stringify(each) }));

const risen = ({ taskId, key }, prompt = `${taskId} ${key}`) =>
  rising({ roundId: 'rnd_7', requests: [question(key, prompt)] }, { agent: 'billing', taskId });

test('whatever comes and goes below, a key never changes its meaning, and its answer reaches its own request', () => {
  fc.assert(
    fc.property(steps, (history) => {
      let round = { roundId: 'rnd_1', requests: [] };
      const meanings = new Map<string, string>();
      for (const step of history) {
        const open = step.flatMap((each) => risen(each));
        round = withNew(withoutClosed(round, open, []).round, open);
        const prompts = (requests) => requests.map(({ prompt }) => prompt).sort();
        expect(prompts(round.requests)).toEqual(prompts(open));
        for (const { key, prompt } of round.requests) {
          expect(meanings.get(key) ?? prompt).toBe(prompt);
          meanings.set(key, prompt);
        }

        const responses = Object.fromEntries(
          round.requests.map(({ key, prompt }) => [key, prompt]),
        );
        const delivered = splitReply({ id: 'x', roundId: 'rnd_1', responses }, round).flatMap(
          ({ taskId, reply }) =>
            Object.entries(reply.responses).map(([key, text]) => [
              reply.roundId,
              `${taskId} ${key}`,
              text,
            ]),
        );
        expect(delivered.sort()).toEqual(prompts(open).map((each) => ['rnd_7', each, each]));
      }
    }),
    { seed: 17, numRuns: 200 },
  );
});

test('requests past the limit of a round rise once there is room', () => {
  const long = 'x'.repeat(LIMITS.risenBytes * 0.4);
  const open = ['a', 'b', 'c'].flatMap((taskId) => risen({ taskId, key: 'pay' }, long));
  const full = withNew({ roundId: 'rnd_1', requests: [] }, open);
  const later = withNew(withoutClosed(full, open.slice(1), []).round, open.slice(1));
  const askers = [full, later].map(({ requests }) =>
    requests.map(({ from }) => from.taskId).join(),
  );
  expect(askers).toEqual(['a,b', 'b,c']);
});
