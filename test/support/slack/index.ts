// @ts-nocheck: tests have no types, and the type-checked soak imports this.
/**
 * A Slack workspace on loopback, with one app: its Web API, Socket Mode, and people who click. It needs no
 * test runner. What Slack would refuse is refused, and is also kept in `violations` if it is the app's fault.
 */

import { createHmac, randomBytes, randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { type WebSocket, WebSocketServer } from 'ws';
import { buttonsIn, messageBlocks, modal, readBlocks } from './block-kit.js';

/** For an acknowledgement, and for the use of a `trigger_id`. */
const DEADLINE_MS = 3000;
const TEAM = 'T0LOOPBACK';

// biome-ignore lint/suspicious/noExplicitAny: JSON off the wire, whose shape is what is under test
type Wire = any;

export interface SlackMessage {
  channel: string;
  ts: string;
  threadTs?: string;
  /** The one person who sees an ephemeral message, or gets a direct one. */
  to?: string;
  ephemeral?: true;
  text: string;
  blocks: Wire[];
  /** What a person reads, with each button as `[Label]`. */
  readonly reads: string;
  readonly buttons: string[];
}

export interface SlackDialog {
  id: string;
  user: string;
  view: Wire;
  readonly reads: string;
}

/** What goes wrong with one call. `until` holds it back first. */
export interface Mishap {
  error?: string;
  status?: number;
  retryAfter?: number;
  until?: Promise<unknown>;
  /** The call takes effect, and its answer is lost. */
  lost?: true;
}

export interface Delivery {
  /** Over HTTP: the secret to sign with, or `false` for no signature, and how old that is. */
  secret?: string | false;
  ageSecs?: number;
}

class Refusal extends Error {}

export type Slack = Awaited<ReturnType<typeof startSlack>>;

export async function startSlack({ channels = ['C0APPROVALS'] } = {}) {
  const secret = () => randomBytes(12).toString('hex');
  const keys = {
    botToken: `xoxb-${secret()}`,
    appToken: `xapp-1-${secret()}`,
    signingSecret: secret(),
  };
  const messages: SlackMessage[] = [];
  const dialogs: SlackDialog[] = [];
  const calls: { method: string; args: Wire }[] = [];
  const violations: string[] = [];
  const mishaps: { method: string; holds: string; mishap: Mishap }[] = [];
  const triggers = new Map<string, { user: string; at: number; used?: true }>();
  const tickets = new Set<string>();
  const sockets = new Set<WebSocket>();
  const acks = new Map<string, (payload: Wire) => void>();
  let clock = 0;
  const stamp = () => `${Math.floor(Date.now() / 1000)}.${String(++clock).padStart(6, '0')}`;

  function violate(error: string, why: string): never {
    violations.push(`${error}: ${why}`);
    throw new Refusal(error);
  }

  function contentOf(args: Wire): Pick<SlackMessage, 'text' | 'blocks'> {
    const { text = '', blocks = '[]' } = args;
    if (!text) violate('no_text', 'a message needs text, for notifications');
    if (text.length > 4000) violate('msg_too_long', `${text.length} characters`);
    if (/[<>]/.test(text)) violate('invalid_arguments', `the text has markup: ${text}`);
    // Slack does not document this one. Its SDKs' users report it at about 13,000.
    if (Buffer.byteLength(blocks) > 13_000)
      violate('msg_blocks_too_long', `${blocks.length} characters`);
    const { data, error } = messageBlocks.safeParse(JSON.parse(blocks));
    return data ? { text, blocks: data } : violate('invalid_blocks', error.message);
  }

  function viewOf(args: Wire): Wire {
    const { data, error } = modal.safeParse(JSON.parse(args.view));
    return data ?? violate('invalid_arguments', error.message);
  }

  function requireChannel(id: string): void {
    if (id.startsWith('D') || channels.includes(id)) return;
    throw new Refusal(id === 'C0ELSEWHERE' ? 'not_in_channel' : 'channel_not_found');
  }

  function add(message: Omit<SlackMessage, 'ts' | 'reads' | 'buttons'>): SlackMessage {
    const added = {
      ...message,
      ts: stamp(),
      get reads() {
        return readBlocks(this.blocks);
      },
      get buttons() {
        return buttonsIn(this.blocks).map((button) => readBlocks([button.text]));
      },
    };
    messages.push(added);
    return added;
  }

  const methods: Record<string, (args: Wire) => object> = {
    'auth.test': () => ({
      team: 'Loopback',
      team_id: TEAM,
      user: 'holdpoint',
      user_id: 'U0BOT',
      bot_id: 'B0BOT',
    }),
    'apps.connections.open'() {
      const ticket = randomUUID();
      tickets.add(ticket);
      return { url: `${origin.replace('http', 'ws')}/link/?ticket=${ticket}` };
    },
    'conversations.info'({ channel: id }) {
      if (id !== 'C0ELSEWHERE') requireChannel(id);
      const name = id.slice(2).toLowerCase();
      return { channel: { id, name, is_member: channels.includes(id), is_archived: false } };
    },
    'chat.postMessage'(args) {
      // A message to a member goes to their conversation with the app, which has an id of its own.
      const direct = /^[UD]/.test(args.channel) && args.channel.slice(1);
      const channel = direct ? `D${direct}` : args.channel;
      requireChannel(channel);
      const threadTs = args.thread_ts;
      if (threadTs && !messages.some((each) => each.channel === channel && each.ts === threadTs)) {
        violate('thread_not_found', threadTs);
      }
      if (args.unfurl_links !== 'false') violate('invalid_arguments', 'links would be unfurled');
      const { ts } = add({
        channel,
        threadTs,
        ...(direct && { to: `U${direct}` }),
        ...contentOf(args),
      });
      return { channel, ts };
    },
    'chat.postEphemeral'(args) {
      requireChannel(args.channel);
      const { ts } = add({
        channel: args.channel,
        to: args.user,
        ephemeral: true,
        ...contentOf(args),
      });
      return { message_ts: ts };
    },
    'chat.update'(args) {
      const message = messages.find(
        ({ channel, ts }) => channel === args.channel && ts === args.ts,
      );
      if (!message) violate('message_not_found', `${args.channel} ${args.ts}`);
      // With no blocks, Slack would keep the old ones, buttons and all.
      Object.assign(message, contentOf(args), !args.blocks && { blocks: message.blocks });
      return { channel: message.channel, ts: message.ts };
    },
    'views.open'(args) {
      const trigger = triggers.get(args.trigger_id);
      if (!trigger) violate('invalid_trigger_id', args.trigger_id);
      if (trigger.used) throw new Refusal('exchanged_trigger_id');
      if (Date.now() - trigger.at > DEADLINE_MS) throw new Refusal('expired_trigger_id');
      const dialog = {
        id: `V${secret()}`,
        user: trigger.user,
        view: viewOf(args),
        get reads() {
          return readBlocks(this.view.blocks);
        },
      };
      trigger.used = true;
      dialogs.push(dialog);
      return { view: { id: dialog.id } };
    },
    'views.update'(args) {
      const dialog =
        dialogs.find(({ id }) => id === args.view_id) ?? violate('not_found', args.view_id);
      dialog.view = viewOf(args);
      return { view: { id: dialog.id } };
    },
  };

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const method = request.url.replace('/api/', '');
    const body = await readText(request);
    const args = Object.fromEntries(new URLSearchParams(body));
    calls.push({ method, args });
    const index = mishaps.findIndex(
      (each) => each.method === method && JSON.stringify(args).includes(each.holds),
    );
    const {
      error,
      status = 200,
      retryAfter,
      until,
      lost,
    } = index < 0 ? {} : mishaps.splice(index, 1)[0].mishap;
    await until;

    let answer: object;
    try {
      if (error || status !== 200) throw new Refusal(error ?? 'ratelimited');
      const token = request.headers.authorization?.replace('Bearer ', '');
      if (!token) throw new Refusal('not_authed');
      if (token !== keys.botToken && token !== keys.appToken) throw new Refusal('invalid_auth');
      if ((token === keys.appToken) !== method.startsWith('apps.'))
        throw new Refusal('not_allowed_token_type');
      answer = { ok: true, ...(methods[method] ?? violate('unknown_method', method))(args) };
    } catch (thrown) {
      if (!(thrown instanceof Refusal)) throw thrown;
      answer = { ok: false, error: thrown.message };
    }
    if (lost) return void response.destroy();
    response.writeHead(status, {
      'content-type': 'application/json',
      'x-oauth-scopes': 'chat:write,channels:read,groups:read',
      ...(retryAfter && { 'retry-after': String(retryAfter) }),
    });
    response.end(JSON.stringify(answer));
  }

  const server = createServer((request, response) =>
    serve(request, response).catch((error) => {
      if (request.complete) violations.push(String(error));
      response.destroy();
    }),
  );
  const verifyClient = ({ req }) => tickets.delete(req.url.split('ticket=')[1]);
  new WebSocketServer({ server, verifyClient }).on('connection', (socket) => {
    sockets.add(socket);
    socket.on('close', () => sockets.delete(socket)).on('error', () => {});
    socket.on('message', (data) => {
      const { envelope_id, payload } = JSON.parse(String(data));
      acks.get(envelope_id)?.(payload);
    });
    socket.send(JSON.stringify({ type: 'hello', num_connections: sockets.size }));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  /**
   * Sends an interaction as Slack would: to `slack.requestUrl` if that is set, and else over a socket. It
   * throws if the app cannot be reached. `late` says that the person would have been shown an error.
   */
  async function deliver(payload: Wire, delivery: Delivery = {}) {
    const began = Date.now();
    const { status, ack } = await (slack.requestUrl ? post(payload, delivery) : push(payload));
    return { status, ack, late: Date.now() - began > DEADLINE_MS };
  }

  async function post(payload: Wire, { secret = keys.signingSecret, ageSecs = 0 }: Delivery) {
    const body = new URLSearchParams({ payload: JSON.stringify(payload) }).toString();
    const time = String(Math.floor(Date.now() / 1000) - ageSecs);
    const signature =
      secret && createHmac('sha256', secret).update(`v0:${time}:${body}`).digest('hex');
    const response = await fetch(slack.requestUrl, {
      method: 'POST',
      headers: {
        'content-type': 'application/x-www-form-urlencoded',
        ...(signature && {
          'x-slack-request-timestamp': time,
          'x-slack-signature': `v0=${signature}`,
        }),
      },
      body,
    });
    const text = await response.text();
    return { status: response.status, ack: text ? JSON.parse(text) : {} };
  }

  async function push(payload: Wire) {
    const socket = [...sockets].at(-1);
    if (!socket) throw new Error('The app is not connected.');
    const envelope_id = randomUUID();
    const accepts_response_payload = payload.type === 'view_submission';
    const ack = await new Promise<Wire>((resolve, reject) => {
      const lost = () => reject(new Error('The socket closed before the acknowledgement.'));
      socket.once('close', lost);
      acks.set(envelope_id, (ack) => resolve(socket.off('close', lost) && ack));
      socket.send(
        JSON.stringify({ type: 'interactive', envelope_id, accepts_response_payload, payload }),
      );
    }).finally(() => acks.delete(envelope_id));
    return { status: 200, ack };
  }

  const from = (user: string) => ({
    api_app_id: 'A0APP',
    team: { id: TEAM },
    user: { id: user, team_id: TEAM },
  });

  /** What Slack would send for a press of that button, as the message now is. */
  function clickOn(message: SlackMessage, label: string, user: string): Wire {
    const button = buttonsIn(message.blocks)[message.buttons.indexOf(label)];
    if (!button) throw new Error(`There is no button "${label}" in:\n${message.reads}`);
    const trigger_id = randomUUID();
    triggers.set(trigger_id, { user, at: Date.now() });
    const { action_id, text, value } = button;
    return {
      type: 'block_actions',
      ...from(user),
      trigger_id,
      container: { type: 'message', channel_id: message.channel, message_ts: message.ts },
      channel: { id: message.channel },
      actions: [{ type: 'button', block_id: 'b', action_id, text, value, action_ts: stamp() }],
    };
  }

  /** What Slack would send for a dialog. `entered` is by label, and an input that it leaves out stays as it was. */
  function submissionOf(
    { id, user, view }: SlackDialog,
    entered: Record<string, string | string[]> = {},
  ): Wire {
    const inputs = view.blocks.filter(({ type }) => type === 'input');
    const labels = inputs.map((input) => readBlocks([input]));
    const unknown = Object.keys(entered).find((label) => !labels.includes(label));
    if (unknown) throw new Error(`There is no input "${unknown}" among ${labels}.`);
    const values = inputs.map(({ block_id, element, optional }, index) => {
      const given = entered[labels[index]];
      const named = (label) =>
        element.options.find((option) => readBlocks([option.text]) === label);
      const state = {
        plain_text_input: () => ({ value: (given ?? element.initial_value) || null }),
        static_select: () => ({
          selected_option: (given ? named(given) : element.initial_option) ?? null,
        }),
        multi_static_select: () => ({ selected_options: [given ?? []].flat().map(named) }),
      }[element.type]();
      if (!given && element.initial_options) state.selected_options = element.initial_options;
      if (!optional && Object.values(state)[0] === null)
        throw new Error(`${labels[index]} is required.`);
      return [block_id, { [element.action_id]: { type: element.type, ...state } }];
    });
    const state = { values: Object.fromEntries(values) };
    return { type: 'view_submission', ...from(user), view: { ...view, id, state } };
  }

  const slack = {
    ...keys,
    apiUrl: `${origin}/api/`,
    channel: channels[0],
    /** The app's `/slack/events`. Unset, interactions go over Socket Mode. */
    requestUrl: undefined as string | undefined,
    messages,
    dialogs,
    calls,
    violations,
    deliver,
    clickOn,
    submissionOf,
    click: (message: SlackMessage, label: string, user: string) =>
      deliver(clickOn(message, label, user)),
    /** Gives the problems that the dialog then shows, by label. With none, it has closed. */
    async submit(dialog: SlackDialog, entered?: Record<string, string | string[]>) {
      const { ack } = await deliver(submissionOf(dialog, entered));
      const problems = Object.entries(ack.response_action === 'errors' ? ack.errors : {});
      const inputOf = (id: string) =>
        dialog.view.blocks.find((block) => block.type === 'input' && block.block_id === id) ??
        violate('invalid_response', `${id} is no input`);
      return Object.fromEntries(
        problems.map(([id, problem]) => [readBlocks([inputOf(id)]), problem]),
      );
    },
    /** The messages of a task's requests, which all name it. */
    requestsOf: (taskId: string) =>
      messages.filter(
        (each) => !each.ephemeral && each.blocks.at(-1)?.elements?.[0].text?.includes(taskId),
      ),
    /** The next call of the method whose arguments hold that text goes wrong. */
    fail: (method: string, holds: string, mishap: Mishap) =>
      void mishaps.push({ method, holds, mishap }),
    connections: () => sockets.size,
    /** Ends Socket Mode's connections, as Slack does every few hours, or with no warning. */
    disconnect(reason?: 'refresh_requested') {
      for (const socket of sockets) {
        if (reason) socket.send(JSON.stringify({ type: 'disconnect', reason }));
        else socket.terminate();
      }
      sockets.clear();
    },
    async close() {
      slack.disconnect();
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
  return slack;
}
