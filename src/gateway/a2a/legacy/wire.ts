/** A2A 0.3 as JSON: how the results of 1.0 look to older clients. */

import { isObject } from '../../../core/json.js';
import type { PushConfig } from '../../../tasks/push.js';
import {
  WIRE_STATES,
  type WireArtifact,
  type WireMessage,
  type WirePart,
  type WireStatus,
  type WireTask,
} from '../../../tasks/wire.js';
import type { WireEvent } from '../stream.js';

const STATES = new Map(Object.entries(WIRE_STATES).map(([state, wire]) => [wire, state]));
const BUSY: WireStatus['state'][] = [WIRE_STATES.submitted, WIRE_STATES.working];

export function legacyTask({ status, artifacts, history, ...task }: WireTask): object {
  return {
    kind: 'task',
    ...task,
    status: legacyStatus(status),
    artifacts: artifacts?.map(legacyArtifact),
    history: history?.map(legacyMessage),
  };
}

/** Translates the events of one stream, in order. `final` marks the one with which it closes. */
export function legacyEvents(): (event: WireEvent) => object {
  let state: WireStatus['state'] | undefined;
  return (event) => {
    if ('artifactUpdate' in event) {
      const { artifact, ...update } = event.artifactUpdate;
      return { kind: 'artifact-update', ...update, artifact: legacyArtifact(artifact) };
    }
    if ('task' in event) {
      state = event.task.status.state;
      return legacyTask(event.task);
    }
    const { status, ...update } = event.statusUpdate;
    const final = status.state !== state && !BUSY.includes(status.state);
    state = status.state;
    return { kind: 'status-update', ...update, status: legacyStatus(status), final };
  };
}

export function legacyPushConfig({ taskId, authentication, ...config }: PushConfig): object {
  return {
    taskId,
    pushNotificationConfig: {
      ...config,
      authentication: authentication && {
        schemes: [authentication.scheme],
        credentials: authentication.credentials,
      },
    },
  };
}

function legacyStatus({ state, message, timestamp }: WireStatus): object {
  return { state: STATES.get(state), message: message && legacyMessage(message), timestamp };
}

function legacyMessage({ role, parts, ...message }: WireMessage): object {
  return {
    kind: 'message',
    ...message,
    role: role === 'ROLE_USER' ? 'user' : 'agent',
    parts: parts.map(legacyPart),
  };
}

function legacyArtifact({ parts, ...artifact }: WireArtifact): object {
  return { ...artifact, parts: parts.map(legacyPart) };
}

function legacyPart(part: WirePart): object {
  if ('text' in part) return { kind: 'text', text: part.text };
  if ('raw' in part) {
    const { raw, mediaType, filename } = part;
    return { kind: 'file', file: { bytes: raw, mimeType: mediaType, name: filename } };
  }
  if ('url' in part) {
    const { url, mediaType, filename } = part;
    return { kind: 'file', file: { uri: url, mimeType: mediaType, name: filename } };
  }
  if (isObject(part.data)) return { kind: 'data', data: part.data };
  // Data must be an object in 0.3. The official SDKs unwrap one that is marked like this.
  return { kind: 'data', data: { value: part.data }, metadata: { data_part_compat: true } };
}
