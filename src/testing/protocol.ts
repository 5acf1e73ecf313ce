/** What a test and the process of its agent tell each other. */

export interface Setup {
  manifest: string;
  stateDir: string;
  script?: string;
  credentials?: Record<string, string[]>;
  notifications?: boolean;
}

export interface Ready {
  url: string;
  /** By credential. Empty if the agent has no authentication. */
  tokens: Record<string, string>;
}

/** Names the folder in which each task's tool calls are kept, as a file of JSON lines. */
export const CALLS_VARIABLE = 'HOLDPOINT_TEST_CALLS';
