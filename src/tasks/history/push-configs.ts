/** A task's push configs, as its notes leave them. */

import { LIMITS } from '../../core/limits.js';
import type { StoredPushConfig } from '../../core/notes.js';
import type { Keyring } from '../../lib/keyring.js';
import type { LoggedNote } from './log.js';

/** Where a caller wants a task's updates. All of it is sealed: a URL often holds a credential. */
export type PushTarget = {
  url: string;
  token?: string;
  authentication?: { scheme: string; credentials?: string };
};

export interface ActivePushConfig extends StoredPushConfig {
  /** Tells it from a config of the same id that was deleted before. */
  serial: number;
  /** The first of the task's updates that it gets. */
  from: number;
  /** It was made in an earlier run. */
  inherited?: true;
}

/** In the order of creation. Of configs that race for the last place, the first has it. */
export function pushConfigsIn(notes: Map<string, LoggedNote>): ActivePushConfig[] {
  const configs = new Map<string, ActivePushConfig>();
  for (const [serial, { note, update, inherited }] of [...notes.values()].entries()) {
    if (note.type === 'push.deleted') configs.delete(keyOf(note));
    if (note.type !== 'push.set') continue;
    const key = keyOf(note.config);
    // A config that replaces another takes over its backlog.
    const old = configs.get(key);
    if (old || configs.size < LIMITS.pushConfigs) {
      configs.set(key, {
        ...note.config,
        serial: old?.serial ?? serial,
        from: old?.from ?? update,
        inherited: old?.inherited ?? inherited,
      });
    }
  }
  return [...configs.values()];
}

export function sealTarget(target: PushTarget, taskId: string, keyring: Keyring): string {
  return keyring.seal(target, `push ${taskId}`);
}

export function openTarget(sealed: string, taskId: string, keyring: Keyring): PushTarget {
  return keyring.open(sealed, `push ${taskId}`) as PushTarget;
}

function keyOf({ owner, configId }: Omit<StoredPushConfig, 'sealed'>): string {
  return JSON.stringify([owner, configId]);
}
