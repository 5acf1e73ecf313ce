import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';

const ROOT = join(import.meta.dirname, '../..');
const STATE =
  /^(export )?(let |var |const \w+(: .*)? = (new (Weak)?(Map|Set)(<.*>)?\(\)|\[\]|\{\});).*/gm;

test('no module that workflows share holds state at its top level', () => {
  const files = ['workflows', 'src/core'].flatMap((folder) =>
    readdirSync(join(ROOT, folder), { recursive: true })
      .filter((name) => name.endsWith('.ts'))
      .map((name) => join(folder, name)),
  );
  const stateIn = (source: string) => source.match(STATE) ?? [];
  expect(stateIn('let count = 0;\nconst seen = new Set<string>();\n  let local;')).toHaveLength(2);
  expect(files).toContain('workflows/task/guards.ts');
  expect(files.flatMap((file) => stateIn(readFileSync(join(ROOT, file), 'utf8')))).toEqual([]);
});
