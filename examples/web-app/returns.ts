import { defineTool } from 'holdpoint';
import { z } from 'zod';

export default defineTool({
  name: 'book_pickup',
  description: 'Have a courier collect an item from the customer.',
  parameters: z.object({ item: z.string() }),
  // The customer pays for it, so the customer decides.
  approval: {
    roles: ['requester'],
    decisions: ['approve', 'reject'],
    describe: ({ item }) => ({ prompt: `Book a pickup of ${item} for 4 EUR?` }),
  },
  // An example: it books nothing. `caller.user` is the user that the web app named.
  run: ({ item }, { caller }) => `A courier will collect ${item} from ${caller.user}.`,
});
