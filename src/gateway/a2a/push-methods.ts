/** A2A's methods for push notification configs. */

import { z } from 'zod';
import type { MethodName } from '../../core/a2a-methods.js';
import { TaskError } from '../../tasks/errors.js';
import type { PushConfigs, PushRequest } from '../../tasks/push.js';
import { id, parse } from '../schemas.js';
import type { CallContext, Method } from './methods.js';
import { integer, optionalId, protoMessage } from './requests.js';

/** Protobuf cannot tell an empty string from an absent one. */
const headerValue = z
  .string()
  .regex(/^[ -~]*$/, 'Expected one line of ASCII, since it is sent as a header')
  .transform((value) => value || undefined)
  .optional();

const fields = {
  id: optionalId,
  url: z
    .url({ protocol: /^https?$/, error: 'Expected an https:// or http:// URL', abort: true })
    .refine((url) => {
      const { username, password } = new URL(url);
      return !username && !password;
    }, 'Expected no user or password in the URL. Give them as authentication'),
  token: headerValue,
  authentication: protoMessage({
    scheme: z.string().regex(/^[\w!#$%&'*+.^`|~-]+$/, 'Expected a scheme such as Bearer'),
    credentials: headerValue,
  }).optional(),
};

const inlineConfig = protoMessage(fields);
const createRequest = protoMessage({ ...fields, taskId: id });
const configRequest = protoMessage({ taskId: id, id });
const listRequest = protoMessage({
  taskId: id,
  pageSize: integer(z.int().nonnegative()).optional(),
  pageToken: z.string().optional(),
});

type PushMethod = Extract<MethodName, `${string}Push${string}`>;

export function createPushMethods(configs: PushConfigs): Record<PushMethod, Method> {
  async function create(params: unknown, context: CallContext): Promise<object> {
    const { taskId, ...config } = parse(createRequest, params, 'params');
    return configs.create(taskId, pushRequest(config, context), context.caller);
  }

  async function get(params: unknown, { caller }: CallContext): Promise<object> {
    const { taskId, id } = parse(configRequest, params, 'params');
    return configs.get(taskId, id, caller);
  }

  /** A token is the last id of the page before, so a page is right whatever was deleted since. */
  async function list(params: unknown, { caller }: CallContext): Promise<object> {
    const { taskId, pageSize, pageToken } = parse(listRequest, params, 'params');
    const after = Buffer.from(pageToken ?? '', 'base64url').toString();
    if (pageToken && tokenOf(after) !== pageToken) {
      throw new TaskError('invalid', 'params.pageToken: Expected the nextPageToken of a list');
    }
    const rest = (await configs.list(taskId, caller))
      .filter((config) => config.id > after)
      .sort((a, b) => (a.id < b.id ? -1 : 1));
    const page = rest.slice(0, pageSize || undefined);
    const last = page.length < rest.length ? page.at(-1) : undefined;
    return { configs: page, nextPageToken: last ? tokenOf(last.id) : '' };
  }

  async function remove(params: unknown, { caller }: CallContext): Promise<object> {
    const { taskId, id } = parse(configRequest, params, 'params');
    await configs.delete(taskId, id, caller);
    return {};
  }

  return {
    CreateTaskPushNotificationConfig: create,
    GetTaskPushNotificationConfig: get,
    ListTaskPushNotificationConfigs: list,
    DeleteTaskPushNotificationConfig: remove,
  };
}

/** The config in a message's `configuration`, if it has one. Its task is the message's own. */
export function readInlinePush(config: unknown, context: CallContext): PushRequest | undefined {
  if (config === undefined) return undefined;
  const where = 'params.configuration.taskPushNotificationConfig';
  return pushRequest(parse(inlineConfig, config, where), context);
}

/** A receiver is written to in the version of the protocol that its config came through. */
function pushRequest(config: z.infer<typeof inlineConfig>, { version }: CallContext): PushRequest {
  return { ...config, ...(version === '0.3' && { version }) };
}

function tokenOf(configId: string): string {
  return Buffer.from(configId).toString('base64url');
}
