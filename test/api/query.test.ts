import fc from 'fast-check';
import { expect, test } from 'vitest';
import { changedSince } from '../../src/tasks/lists/visibility.js';

test('every time in a query is one that Elasticsearch can hold, in 63 bits of nanoseconds', () => {
  fc.assert(
    fc.property(fc.integer({ min: -1e14, max: 1e15 }), (since) => {
      const queries = changedSince(['agent'], since, true);
      const times = [...queries.join().matchAll(/[<>]=? '([^']+)'/g)].map(([, time]) =>
        Date.parse(time),
      );
      expect(times.length).toBeGreaterThan(0);
      for (const time of times) expect(time >= 0 && time <= 2 ** 63 / 1e6).toBe(true);
    }),
    { seed: 1 },
  );
});
