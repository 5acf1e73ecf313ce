import { randomUUID } from 'node:crypto';
import * as proto from '@a2a-js/sdk';
import { ClientFactory, JsonRpcTransportFactory, RestTransportFactory } from '@a2a-js/sdk/client';
import { GrpcTransportFactory } from '@a2a-js/sdk/client/grpc';
import { expect } from 'vitest';

export const BINDINGS = ['JSONRPC', 'HTTP+JSON', 'GRPC'] as const;

/**
 * The official client, on the binding that it finds on the agent's card. It takes and gives A2A's
 * JSON, so that tests read alike with this client and the bare one.
 */
export async function officialClient(url: string, binding: (typeof BINDINGS)[number]) {
  const factory = {
    JSONRPC: JsonRpcTransportFactory,
    'HTTP+JSON': RestTransportFactory,
    GRPC: GrpcTransportFactory,
  }[binding];
  const client = await new ClientFactory({ transports: [new factory()] }).createFromUrl(url);
  // The client itself would answer some calls from the card, and never ask the server.
  const { transport } = client;
  expect(transport.protocolName).toBe(binding);

  const optionsOf = ({ headers = {}, signal = undefined } = {}) => ({
    serviceParameters: { 'A2A-Version': '1.0', ...headers },
    signal,
  });
  const unary = (name, request, response) => async (params, options?) =>
    response.toJSON(await transport[name](request.fromJSON(params), optionsOf(options)));
  const streaming = (name, request) =>
    async function* (params, options?) {
      for await (const event of transport[name](request.fromJSON(params), optionsOf(options))) {
        yield proto.StreamResponse.toJSON(event);
      }
    };
  const config = proto.TaskPushNotificationConfig;

  return {
    client,
    SendMessage: unary('sendMessage', proto.SendMessageRequest, proto.Task),
    SendStreamingMessage: streaming('sendMessageStream', proto.SendMessageRequest),
    GetTask: unary('getTask', proto.GetTaskRequest, proto.Task),
    ListTasks: unary('listTasks', proto.ListTasksRequest, proto.ListTasksResponse),
    CancelTask: unary('cancelTask', proto.CancelTaskRequest, proto.Task),
    SubscribeToTask: streaming('resubscribeTask', proto.SubscribeToTaskRequest),
    CreateTaskPushNotificationConfig: unary('createTaskPushNotificationConfig', config, config),
    GetTaskPushNotificationConfig: unary(
      'getTaskPushNotificationConfig',
      proto.GetTaskPushNotificationConfigRequest,
      config,
    ),
    ListTaskPushNotificationConfigs: unary(
      'listTaskPushNotificationConfig',
      proto.ListTaskPushNotificationConfigsRequest,
      proto.ListTaskPushNotificationConfigsResponse,
    ),
    DeleteTaskPushNotificationConfig: unary(
      'deleteTaskPushNotificationConfig',
      proto.DeleteTaskPushNotificationConfigRequest,
      { toJSON: () => ({}) },
    ),
    GetExtendedAgentCard: unary(
      'getExtendedAgentCard',
      proto.GetExtendedAgentCardRequest,
      proto.AgentCard,
    ),
  };
}

/** The params of `SendMessage`. */
export function saying(content: string | object[], fields = {}, configuration?: object) {
  const parts = typeof content === 'string' ? [{ text: content }] : content;
  return {
    message: { messageId: randomUUID(), role: 'ROLE_USER', parts, ...fields },
    configuration,
  };
}

export async function collect(stream) {
  const events = [];
  for await (const event of stream) events.push(event);
  return events;
}

/** A stream in short, such as `['task SUBMITTED', 'WORKING', 'prompt', 'INPUT_REQUIRED']`. */
export function outline(events) {
  const steps = events.map(({ task, statusUpdate, artifactUpdate }) => {
    if (artifactUpdate) return artifactUpdate.artifact.name;
    const state = (task ?? statusUpdate).status.state.replace('TASK_STATE_', '');
    return task ? `task ${state}` : state;
  });
  return steps.filter((step, at) => step !== steps[at - 1]);
}

/** The text of the `response` artifact, put together as the specification says. */
export function assembled(events) {
  return events
    .flatMap(({ artifactUpdate }) => artifactUpdate ?? [])
    .filter(({ artifact }) => artifact.name === 'response')
    .reduce((text, { artifact, append }) => (append ? text : '') + artifact.parts[0].text, '');
}
