import { defineTool } from 'holdpoint';
import { z } from 'zod';

/** Stands in for a code that a real service would send. */
const CODE = '246810';

const chooseHandle = defineTool({
  name: 'choose_handle',
  description: 'Have the customer choose a handle.',
  parameters: z.object({ handle: z.string().regex(/^[a-z0-9]{3,20}$/) }),
  ask: { handle: { prompt: 'Choose a handle: 3 to 20 small letters or digits.' } },
  run: ({ handle }) => `@${handle}`,
});

const verifyPhone = defineTool({
  name: 'verify_phone',
  description: 'Have the customer prove that they hold their phone.',
  parameters: z.object({ code: z.string().length(6) }),
  ask: { code: { prompt: 'Enter the six-digit code that we sent you.', secret: true } },
  run({ code }) {
    if (code !== CODE) throw new Error('That code is wrong.');
    return { verified: true };
  },
});

/** It has no `run`: its validated arguments are the task's response. */
const openAccount = defineTool({
  name: 'open_account',
  description: 'Open the account, once the handle is chosen and the phone is verified.',
  parameters: z.object({
    plan: z.enum(['free', 'team']),
    handle: z.string(),
    phone: z.object({ verified: z.literal(true) }),
    newsletter: z.enum(['weekly', 'never']),
  }),
  needs: { handle: 'choose_handle', phone: 'verify_phone' },
  ask: { newsletter: { prompt: 'How often may we write to you?' } },
  final: true,
});

export default [chooseHandle, verifyPhone, openAccount];
