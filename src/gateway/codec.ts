import cors from '@fastify/cors';
import type { FastifyInstance, FastifyRequest } from 'fastify';
import { z } from 'zod';
import { TaskError } from '../tasks/errors.js';
import { type EncryptionCodec, missingKeyIn } from '../temporal/codec.js';
import { sendFailure } from './api/errors.js';
import { parse } from './schemas.js';

/** The UI sends the payloads of several events at once, in base64. */
const BODY_BYTES = 16 << 20;

const bytes = z.base64().transform((text) => Buffer.from(text, 'base64'));
const body = z.object({
  payloads: z.array(
    z.object({ metadata: z.record(z.string(), bytes).optional(), data: bytes.optional() }),
  ),
});

export interface CodecDeps {
  codec: EncryptionCodec;
  /** Throws to refuse a request. */
  guard(request: FastifyRequest): Promise<void>;
  /** The one other origin that may call: the Temporal UI's. */
  uiOrigin?: string;
}

/** Temporal's remote codec protocol, so that its UI and CLI can show encrypted runs to operators. */
export async function codecEndpoint(app: FastifyInstance, deps: CodecDeps): Promise<void> {
  const { codec, guard, uiOrigin } = deps;
  await app.register(cors, { origin: uiOrigin ? [uiOrigin] : false, credentials: true });
  app.addHook('onRequest', guard);
  app.setErrorHandler(sendFailure);

  for (const direction of ['encode', 'decode'] as const) {
    app.post(`/${direction}`, { bodyLimit: BODY_BYTES }, async (request) => {
      const { payloads } = parse(body, request.body, 'body');
      const converted = await codec[direction](payloads).catch((error: unknown) => {
        throw new TaskError('invalid', missingKeyIn(error)?.message ?? 'A payload is damaged.');
      });
      return {
        payloads: converted.map(({ metadata, data }) => ({
          metadata: Object.fromEntries(
            Object.entries(metadata ?? {}).map(([name, value]) => [name, base64(value)]),
          ),
          data: base64(data),
        })),
      };
    });
  }
}

function base64(value: Uint8Array | null | undefined): string {
  return Buffer.from(value ?? []).toString('base64');
}
