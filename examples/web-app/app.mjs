// A shop's own pages for an agent's questions. It keeps no state: the agent has it all.
import { randomUUID } from 'node:crypto';
import { createServer } from 'node:http';
import { text } from 'node:stream/consumers';
import { connect, HoldpointError } from 'holdpoint/client';
import { errorPage, homePage, taskPage } from './pages.mjs';

/** `userOf(request)` is your own sign-in: it gives the user's id, or nothing. */
export function createApp({ url, token, userOf }) {
  const shop = connect({ url, token });

  return createServer(async (request, response) => {
    const send = (status, page, headers) => {
      response.writeHead(status, { 'content-type': 'text/html; charset=utf-8', ...headers });
      response.end(page);
    };
    const user = userOf(request);
    if (!user) return send(401, errorPage('Sign in first.'));
    const { origin, host } = request.headers;
    if (request.method === 'POST' && URL.parse(origin)?.host !== host) {
      return send(403, errorPage('That form is from another site.'));
    }
    try {
      // From here on the agent shows this user their own tasks, and no one else's.
      const { page, location } = await route(shop.as(user), request);
      return location ? send(303, '', { location }) : send(200, page);
    } catch (error) {
      if (error instanceof HoldpointError)
        return send(error.status || 503, errorPage(error.message));
      console.error(error);
      return send(500, errorPage('Something went wrong.'));
    }
  });
}

async function route(agent, request) {
  const [, id] = /^\/tasks\/(\w+)$/.exec(request.url) ?? [];
  if (request.method !== 'POST') {
    if (id) return { page: taskPage(await agent.task(id).get()) };
    // The key is made with the form, so a form that is sent twice starts one task.
    return { page: homePage(await agent.inbox(), randomUUID()) };
  }

  const form = Object.fromEntries(new URLSearchParams(await text(request)));
  if (!id) {
    const task = await agent.submit(form.text, { idempotencyKey: form.once });
    return { location: `/tasks/${task.id}` };
  }
  // The round and key are those that the page showed, so a stale page answers nothing new.
  const { roundId, key, ...answer } = form;
  await agent.task(id).respond(roundId, { [key]: answer }, { idempotencyKey: roundId });
  return { location: `/tasks/${id}` };
}
