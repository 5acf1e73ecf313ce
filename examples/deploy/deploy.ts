import { defineTool } from 'holdpoint';
import { z } from 'zod';

export default defineTool({
  name: 'deploy',
  description: 'Make a build live in an environment.',
  parameters: z.object({
    build: z.number().int().positive(),
    environment: z.enum(['staging', 'production']),
  }),
  approval: {
    when: ({ environment }) => environment === 'production',
    describe: ({ build, environment }) => ({
      prompt: `Deploy build ${build} to ${environment}?`,
      preview: { mediaType: 'text/x-diff', text: `-image: shop:40\n+image: shop:${build}` },
      onApprove: `Build ${build} goes live.`,
      onReject: 'Build 40 stays live.',
    }),
  },
  // An example: it deploys nothing. A real tool would call its pipeline here.
  run: ({ build, environment }) => `Build ${build} is live in ${environment}.`,
});
