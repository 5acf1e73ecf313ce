import { join } from 'node:path';
import { startShop } from '../rounds/shop.js';
import type { AgentOptions } from '../support/agent.js';

export const ARTIFACTS = [
  { name: 'shop', runtime: 'tool', source: './shop.mjs' },
  { name: 'awkward', runtime: 'tool', source: join(import.meta.dirname, 'fixtures/tools.mjs') },
];

/** The shop, with the tools of fixtures/tools.mjs too. */
export async function startInboxAgent({ manifest, ...options }: AgentOptions = {}) {
  const shop = await startShop({ ...options, manifest: { artifacts: ARTIFACTS, ...manifest } });
  return Object.assign(shop, {
    linkTo: ({ id }: { id: string }) => `${shop.url}/inbox/tasks/${id}`,
  });
}
