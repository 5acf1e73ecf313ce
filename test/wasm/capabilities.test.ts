import fc from 'fast-check';
import { expect, test } from 'vitest';
import { allows } from '../../src/lib/allow-list.js';
import { configOf, errorsOf, load, MANIFEST, withArtifact } from '../manifest/support.js';

const SHARED = `capabilities:
  network: { allow: [https://api.example.com, localhost], unix_sockets: false }
  filesystem: { scope: ./data }
  env: { allow: [REGION, TIER] }
  limits: { memory_bytes: 1_048_576, deadline_seconds: 60 }
`;

const withOwn = (own: string, shared = SHARED) =>
  withArtifact(`{ name: acme/lint, ${own} }`, MANIFEST + shared);
const toolOf = async (manifest: string) => (await configOf(manifest)).tools[1];

test('nothing is granted by default', async () => {
  expect(await toolOf(withOwn('version: 1.10', ''))).toMatchObject({
    type: 'wasm',
    version: '1.10',
    grants: { hosts: [], env: [], scope: undefined, memoryBytes: 512 * 2 ** 20 },
  });
});

test("a tool has the top level's grants, less what it narrows", async () => {
  const own = 'capabilities: { network: { allow: [] }, filesystem: { scope: data/cache } }';
  expect(await toolOf(withOwn(`timeout_secs: 90, ${own}`))).toMatchObject({
    timeoutSecs: 60,
    grants: { hosts: [], env: ['REGION', 'TIER'], scope: 'data/cache', memoryBytes: 2 ** 20 },
  });
});

test.each([
  ['network: { allow: [api.example.com] }', 'goes beyond capabilities.network.allow on line 25'],
  ['filesystem: { scope: database }', 'goes beyond'],
  ['env: { allow: [HOME] }', 'goes beyond'],
  ['limits: { memory_bytes: 2000000 }', 'goes beyond'],
  ['network: { allow: ["*.example.com"] }', 'must be a host'],
  ['network: { allow: [https://api.example.com/v1] }', 'with no path'],
  ['network: { allow: }', 'is empty'],
  ['network: { alow: [] }', 'Did you mean allow?'],
  ['filesystem: { scope: data/../.. }', 'inside workdir/'],
  ['filesystem: { scope: /data }', 'inside workdir/'],
  ['env: { allow: [OPENAI_API_KEY] }', 'named like a credential'],
  ['shell: { allow: [jq] }', 'cannot be honoured'],
  ['network: { unix_sockets: true }', 'cannot be honoured'],
  ['resources: { workdir_max_bytes: 9 }', 'cannot be honoured'],
  ['containment: sealed', 'cannot be honoured'],
])('%s is refused', async (own, message) => {
  expect(await errorsOf(withOwn(`capabilities: { ${own} }`))).toEqual([
    expect.stringContaining(message),
  ]);
});

test.each([
  ['{ name: a/b, source: ./b.ts, capabilities: { env: { allow: [] } } }', 'cannot be enforced'],
  ['{ name: a/b, source: ./b.mur.zip }', 'holdpoint install ./FILE.mur.zip'],
  ['{ name: a/b, config: { options: true } }', 'does not apply to a packaged tool'],
  ['{ name: a/b/c }', 'must be owner/name'],
  ['{ name: a/b, runtime: hook }', 'WASM hooks do not run here'],
  ['{ name: murmur/tool-requst-input }', 'Did you mean murmur/tool-request-input?'],
])('the artifact %s is refused', async (artifact, message) => {
  expect(await errorsOf(withArtifact(artifact))).toEqual([expect.stringContaining(message)]);
});

test("names near a built-in artifact's are free", async () => {
  for (const name of ['murmur/tool-test-report', 'acme/tool-request-input']) {
    expect((await load(withArtifact(`{ name: ${name} }`))).warnings).toEqual([]);
  }
});

test.each([
  ['https://a.example', 'HTTPS://A.example:443', true],
  ['https://a.example', 'https://a.example:8443', false],
  ['https://a.example', 'http://a.example:443', false],
  ['a.example', 'http://a.example:81', true],
  ['a.example:80', 'http://a.example', true],
  ['a.example', 'https://a.example.other.example', false],
  ['a.example', 'https://a.example@other.example', false],
  ['localhost', 'http://', false],
])('%s allowing %s is %s', (entry, origin, expected) => {
  expect(allows([entry], origin)).toBe(expected);
});

test('an entry that fits under another allows nothing that the other does not', () => {
  const entry = fc
    .tuple(
      fc.constantFrom('', 'http://', 'https://'),
      fc.constantFrom('a.example', 'A.example', 'b.example'),
      fc.constantFrom('', ':80', ':443', ':8080'),
    )
    .map((parts) => parts.join(''));
  const property = fc.property(entry, entry, entry, (outer, inner, origin) => {
    return !allows([outer], inner) || !allows([inner], origin) || allows([outer], origin);
  });
  fc.assert(property, { seed: 6, numRuns: 5000 });
});

test('a section that was emptied is refused, since it would inherit the grant', async () => {
  expect(String(await errorsOf(withOwn('capabilities: { network: }')))).toContain(
    'network is empty',
  );
});
