import { randomUUID } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Caller, OPERATOR_ROLE } from '../core/caller.js';
import { canonical, jsonBytes } from '../core/json.js';
import { formatBytes, LIMITS } from '../core/limits.js';
import type { Note, StoredPushConfig } from '../core/notes.js';
import { permittedAddresses } from '../lib/addresses.js';
import type { Keyring } from '../lib/keyring.js';
import { TaskError } from './errors.js';
import { countOf } from './history/log.js';
import { openTarget, type PushTarget, pushConfigsIn, sealTarget } from './history/push-configs.js';
import { readHistory, type TaskHistory, untilNoted, writeNote } from './history/task-history.js';
import { idFrom } from './ids.js';
import type { TaskStore } from './store.js';

/** A name that takes longer to resolve is judged only when it is connected to. */
const LOOKUP_MS = 1000;

/** Without an `id`, it gets one that is the same for the same target, so a retry adds nothing. */
export type PushRequest = PushTarget & Pick<StoredPushConfig, 'version'> & { id?: string };

export type PushConfig = PushTarget & { id: string; taskId: string };

/** The push configs of an agent's tasks. A caller has their own; an operator sees everyone's. */
export class PushConfigs {
  readonly #store: TaskStore;
  readonly #keyring: Keyring;
  readonly #allow: string[];

  constructor({
    store,
    keyring,
    pushAllow,
  }: { store: TaskStore; keyring: Keyring; pushAllow: string[] }) {
    this.#store = store;
    this.#keyring = keyring;
    this.#allow = pushAllow;
  }

  /** Replaces the caller's config of the same id. */
  async create(taskId: string, request: PushRequest, caller: Caller): Promise<PushConfig> {
    const { config, note } = await this.attach(taskId, request, caller);
    if (note) {
      const { notes } = await untilNoted(this.#store, taskId, note);
      if (!pushConfigsIn(notes).some((active) => isSame(active, config))) throw full();
    }
    return this.#show(config, taskId, caller);
  }

  /** Stores a config ahead of whatever is signaled next. There is no note if it was there already. */
  async attach(
    taskId: string,
    request: PushRequest,
    caller: Caller,
  ): Promise<{ config: StoredPushConfig; note?: Note }> {
    const history = await readHistory(this.#store, taskId, caller);
    const config = await this.seal(taskId, request, caller);
    const configs = pushConfigsIn(history.notes);
    const old = configs.find((active) => isSame(active, config));
    const shown = (each: StoredPushConfig): string =>
      canonical([this.#show(each, taskId, caller), each.version]);
    if (old && shown(old) === shown(config)) return { config };
    if (!old && configs.length >= LIMITS.pushConfigs) throw full();
    if (countOf(history.notes, 'push.set') >= LIMITS.pushConfigWrites) {
      throw new TaskError(
        'invalid',
        `A task's push configs can be created or replaced ${LIMITS.pushConfigWrites} times at most.`,
      );
    }
    const note: Note = { id: randomUUID(), type: 'push.set', config };
    await writeNote(this.#store, history, note);
    return { config, note };
  }

  /** Checks a config, and makes it fit to enter Temporal. */
  async seal(
    taskId: string,
    { id, version, ...target }: PushRequest,
    caller: Caller,
  ): Promise<StoredPushConfig> {
    if (jsonBytes(target) > LIMITS.pushConfigBytes) {
      const limit = formatBytes(LIMITS.pushConfigBytes);
      throw new TaskError('invalid', `A push config is limited to ${limit}.`);
    }
    const url = new URL(target.url);
    const permitted = await Promise.race([
      permittedAddresses(url, this.#allow).catch(() => undefined),
      sleep(LOOKUP_MS, undefined, { ref: false }),
    ]);
    if (permitted?.length === 0) {
      throw new TaskError(
        'invalid',
        `${url.host} is not a public address. To push to it, the agent needs it in network.push_allow.`,
      );
    }
    const [digest = ''] = this.#keyring.digests(canonical([taskId, caller.id, target]));
    return {
      owner: caller.id,
      configId: id ?? idFrom('psh', digest),
      sealed: sealTarget(target, taskId, this.#keyring),
      version,
    };
  }

  async list(taskId: string, caller: Caller): Promise<PushConfig[]> {
    const history = await readHistory(this.#store, taskId, caller);
    return visibleTo(caller, history).map((config) => this.#show(config, taskId, caller));
  }

  async get(taskId: string, id: string, caller: Caller): Promise<PushConfig> {
    const [config] = named(id, caller, await readHistory(this.#store, taskId, caller));
    if (config) return this.#show(config, taskId, caller);
    throw new TaskError('not-found', `The task has no push config ${JSON.stringify(id)}.`);
  }

  /** Once this returns, no further attempt begins. Repeating it is harmless. */
  async delete(taskId: string, id: string, caller: Caller): Promise<void> {
    const history = await readHistory(this.#store, taskId, caller);
    for (const { owner } of named(id, caller, history)) {
      const note: Note = { id: randomUUID(), type: 'push.deleted', owner, configId: id };
      await writeNote(this.#store, history, note);
      await untilNoted(this.#store, taskId, note);
    }
  }

  /** An operator learns where another's config points, and not its credentials. */
  #show({ owner, configId, sealed }: StoredPushConfig, taskId: string, caller: Caller): PushConfig {
    const target = openTarget(sealed, taskId, this.#keyring);
    return { id: configId, taskId, ...(owner === caller.id ? target : { url: target.url }) };
  }
}

function visibleTo(caller: Caller, { notes }: TaskHistory): StoredPushConfig[] {
  const seesAll = caller.roles.includes(OPERATOR_ROLE);
  return pushConfigsIn(notes).filter(({ owner }) => seesAll || owner === caller.id);
}

/** The caller's own comes first. */
function named(id: string, caller: Caller, history: TaskHistory): StoredPushConfig[] {
  return visibleTo(caller, history)
    .filter(({ configId }) => configId === id)
    .sort((a, b) => Number(b.owner === caller.id) - Number(a.owner === caller.id));
}

function isSame(a: StoredPushConfig, b: StoredPushConfig): boolean {
  return a.owner === b.owner && a.configId === b.configId;
}

function full(): TaskError {
  return new TaskError(
    'invalid',
    `A task has ${LIMITS.pushConfigs} push configs at most. Delete one first.`,
  );
}
