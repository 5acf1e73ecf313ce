import { expect, test } from 'vitest';
import { edited, errorsOf, MANIFEST, withArtifact } from './support.js';

test.each([
  ['network.push_allow', 4, edited('internal_port: 52222', 'push_allow: [a.example]')],
  ['notifications', 23, `${MANIFEST}notifications: []`],
  ['lifecycle.remind_every_secs', 23, `${MANIFEST}lifecycle: { remind_every_secs: 9 }`],
  ['lifecycle.escalate', 23, `${MANIFEST}lifecycle: { escalate: { after_secs: 9, roles: [a] } }`],
  ['artifacts[2]', 15, withArtifact('{ name: acme/wasm-tool, version: 1.0.0 }')],
])('%s is refused, since nothing acts on it', async (key, line, manifest) => {
  const errors = await errorsOf(manifest);
  expect(errors).toEqual([expect.stringContaining(`murmur.yaml:${line}: ${key} `)]);
  expect(errors[0]).toContain('yet');
});
