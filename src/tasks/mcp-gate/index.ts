import type { StartDeps } from '../start.js';
import { GateCalls } from './calls.js';
import { Claims } from './claims.js';
import { ToolList } from './tool-list.js';

/** What the gateway needs of Temporal to serve one agent to MCP clients. */
export interface McpGate {
  tools: ToolList;
  calls: GateCalls;
  claims: Claims;
}

export function createMcpGate(deps: StartDeps): McpGate {
  const { store, config } = deps;
  const claims = new Claims(store.client, config.name);
  return {
    tools: new ToolList(store.client, config.name),
    calls: new GateCalls(deps, claims),
    claims,
  };
}
