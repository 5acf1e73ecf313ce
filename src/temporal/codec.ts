import { fileURLToPath } from 'node:url';
import type { DataConverter, Payload, PayloadCodec } from '@temporalio/common';
import proto from '@temporalio/proto';
import { UserError } from '../core/errors.js';
import { type Keyring, keyringIn } from '../lib/keyring.js';

const VARIABLE = 'HOLDPOINT_ENCRYPTION_KEY';
const ENCODING = 'binary/holdpoint-encrypted-1';
/** No task has this id, so the codec can never be made to open a task's sealed secret. */
const SCOPE = 'payload';

const { Payload: PayloadMessage } = proto.temporal.api.common.v1;

class MissingKeyError extends UserError {
  constructor(keyId: string) {
    super(
      `This agent has tasks that are encrypted with key ${keyId}, which ${VARIABLE} does not hold. Add that key, after a comma if it is an older one. The tasks are unharmed.`,
    );
  }
}

/**
 * Encrypts every payload if it has keys, and reads plain ones either way. Without keys it is still
 * in place, so that an encrypted payload gives a clear error before any workflow code sees it.
 */
export class EncryptionCodec implements PayloadCodec {
  readonly #keyring: Keyring | undefined;

  constructor(keyring = keyringIn(VARIABLE)) {
    this.#keyring = keyring;
  }

  get encrypts(): boolean {
    return this.#keyring !== undefined;
  }

  /** Failures keep their messages outside payloads, unless their converter is told otherwise. */
  get dataConverter(): DataConverter {
    const failureConverterPath = fileURLToPath(new URL('./failure-converter.js', import.meta.url));
    return { payloadCodecs: [this], ...(this.encrypts && { failureConverterPath }) };
  }

  async encode(payloads: Payload[]): Promise<Payload[]> {
    const keyring = this.#keyring;
    if (!keyring) return payloads;
    return payloads.map((payload) => {
      const { keyId, data } = keyring.encrypt(PayloadMessage.encode(payload).finish(), SCOPE);
      return {
        metadata: { encoding: Buffer.from(ENCODING), 'encryption-key-id': Buffer.from(keyId) },
        data,
      };
    });
  }

  async decode(payloads: Payload[]): Promise<Payload[]> {
    return payloads.map((payload) => {
      const field = (name: string): string =>
        Buffer.from(payload.metadata?.[name] ?? []).toString();
      if (field('encoding') !== ENCODING) return payload;
      const keyId = field('encryption-key-id');
      const plain = this.#keyring?.decrypt({ keyId, data: payload.data ?? Buffer.of() }, SCOPE);
      if (!plain) throw new MissingKeyError(keyId);
      return PayloadMessage.decode(plain);
    });
  }
}

/** The SDK wraps what a codec throws. */
export function missingKeyIn(error: unknown): UserError | undefined {
  if (error instanceof MissingKeyError) return error;
  return error instanceof Error ? missingKeyIn(error.cause) : undefined;
}
