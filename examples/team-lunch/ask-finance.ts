import { defineTool } from 'holdpoint';
import { z } from 'zod';

/** With `respond` as its only decision, a tool never runs: a person's answer is its result. */
export default defineTool({
  name: 'ask_finance',
  description: 'Ask the finance team a question about money.',
  parameters: z.object({ question: z.string() }),
  approval: { decisions: ['respond'] },
});
