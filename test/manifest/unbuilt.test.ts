import { expect, test } from 'vitest';
import { errorsOf, withArtifact } from './support.js';

test.each([['artifacts[2]', 15, withArtifact('{ name: acme/wasm-tool, version: 1.0.0 }')]])(
  '%s is refused, since nothing acts on it',
  async (key, line, manifest) => {
    const errors = await errorsOf(manifest);
    expect(errors).toEqual([expect.stringContaining(`murmur.yaml:${line}: ${key} `)]);
    expect(errors[0]).toContain('yet');
  },
);
