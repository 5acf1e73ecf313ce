import { acceptedContent, inputRequired, McpServer } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';
import { z } from 'zod';

const Parcel = z.object({ kilos: z.number().positive() });
const Pickup = z.object({
  street: z.string().describe('Street and number'),
  slot: z.enum(['morning', 'afternoon']).describe('When someone is in'),
});

const say = (text) => ({ content: [{ type: 'text', text }] });

function orderPickup({ kilos }, { mcpReq: { inputResponses } }) {
  if (!inputResponses?.pickup) {
    const form = { message: 'Where and when do we collect it?', requestedSchema: Pickup };
    return inputRequired({ inputRequests: { pickup: inputRequired.elicit(form) } });
  }
  const pickup = acceptedContent(inputResponses, 'pickup', Pickup);
  if (!pickup) return say('No pickup was ordered.');
  return say(`We collect ${kilos} kg from ${pickup.street} tomorrow ${pickup.slot}.`);
}

serveStdio(() => {
  const server = new McpServer({ name: 'courier', version: '0.1.0' });
  server.registerTool(
    'get_rate',
    { description: 'What it costs to send a parcel.', inputSchema: Parcel },
    ({ kilos }) => say(`${4 + kilos * 2} EUR`),
  );
  server.registerTool(
    'order_pickup',
    { description: 'Have a parcel collected and sent.', inputSchema: Parcel },
    orderPickup,
  );
  return server;
});
