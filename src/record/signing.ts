/** The Ed25519 keys that sign the chain, and the statements that they sign. */

import { createPrivateKey, createPublicKey, hkdfSync, type KeyObject } from 'node:crypto';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { CompactSign, calculateJwkThumbprint, compactVerify, decodeProtectedHeader } from 'jose';
import { z } from 'zod';
import { UserError } from '../core/errors.js';
import { readJsonFile, writeWhole } from '../lib/files.js';
import { secretsIn } from '../lib/keyring.js';
import { mintOnce, STATE_FILES } from '../lib/state-folder.js';

/** Each kind is named in its signature's header, so that one can never pass for another. */
export interface Statements {
  /** The chain had this length and last hash. That of a partial export also says which part it is. */
  checkpoint: { length: number; hash: string; at: string; span?: Span };
  /** The content of this task's entries, up to this one, was removed on purpose. */
  erasure: { taskId: string; run: string; upTo: number };
}

export interface Span {
  /** The number of the first entry in the file. */
  first: number;
  from?: string;
  to?: string;
}

export interface PublicJwk {
  kty: 'OKP';
  crv: 'Ed25519';
  x: string;
  kid: string;
  alg: 'EdDSA';
  use: 'sig';
}

/** What comes before the 32 bytes of an Ed25519 key in PKCS #8. */
const PKCS8_PREFIX = Buffer.from('302e020100300506032b657004220420', 'hex');

const Jwk = z.object({ crv: z.literal('Ed25519'), x: z.base64url().length(43) });
const JwkSet = z.object({ keys: z.array(Jwk) });

/** The keys whose signatures count. */
export class TrustedKeys {
  readonly jwks: PublicJwk[];

  constructor(jwks: PublicJwk[]) {
    this.jwks = [...new Map(jwks.map((jwk) => [jwk.kid, jwk])).values()];
  }

  /** Throws an error whose message completes "… is". */
  async read<K extends keyof Statements>(kind: K, signed: string): Promise<Statements[K]> {
    const { kid, typ } = headerOf(signed);
    const jwk = this.jwks.find((each) => each.kid === kid);
    if (typ !== typeOf(kind)) throw new Error('not signed');
    if (!jwk) throw new Error(`signed with the key ${kid}, which is not one of those given`);
    const { payload } = await compactVerify(signed, jwk).catch(() => {
      throw new Error('not what its signature is for');
    });
    return JSON.parse(Buffer.from(payload).toString());
  }
}

export interface Signer {
  trusted: TrustedKeys;
  sign<K extends keyof Statements>(kind: K, statement: Statements[K]): Promise<string>;
}

/** The folder remembers the public half of each key that it has signed with, for after a rotation. */
export async function loadSigner(stateDir: string): Promise<Signer> {
  const [secret = await mintOnce(stateDir, STATE_FILES.signingKey)] = configuredSecrets();
  const key = privateKeyFrom(secret);
  const { kid } = await jwkOf(key);
  const trusted = await keysOfFolder(stateDir);
  const file = join(stateDir, STATE_FILES.publicKeys);
  try {
    if (readJsonFile(file, JwkSet)?.keys.length !== trusted.jwks.length) {
      writeWhole(file, JSON.stringify({ keys: trusted.jwks }));
    }
  } catch {
    // A process that is given its keys needs no folder to write to.
  }
  return {
    trusted,
    sign: (kind, statement) =>
      new CompactSign(Buffer.from(JSON.stringify(statement)))
        .setProtectedHeader({ alg: 'EdDSA', typ: typeOf(kind), kid })
        .sign(key),
  };
}

/** Those that the environment names, and all that this folder has had. It mints none. */
export async function keysOfFolder(stateDir: string): Promise<TrustedKeys> {
  const minted = existsSync(join(stateDir, STATE_FILES.signingKey))
    ? [await mintOnce(stateDir, STATE_FILES.signingKey)]
    : [];
  const own = [...configuredSecrets(), ...minted].map(privateKeyFrom);
  const earlier = readJsonFile(join(stateDir, STATE_FILES.publicKeys), JwkSet)?.keys ?? [];
  return new TrustedKeys(await Promise.all([...own.map(jwkOf), ...earlier.map(completed)]));
}

/** A key set as `/.well-known/jwks.json` gives it, one of its keys or that key's `x`, or PEM. */
export async function publicKeysIn(text: string): Promise<PublicJwk[]> {
  const typed = text.trim();
  if (typed.startsWith('-----')) return [await jwkOf(createPublicKey(typed))];
  const given = typed.startsWith('{') ? JSON.parse(typed) : { crv: 'Ed25519', x: typed };
  const { keys } = JwkSet.parse('keys' in given ? given : { keys: [given] });
  return Promise.all(keys.map(completed));
}

/** Gateways that share `HOLDPOINT_KEY` and no folder must still all sign with one key. */
function configuredSecrets(): string[] {
  return secretsIn('HOLDPOINT_SIGNING_KEY') ?? secretsIn('HOLDPOINT_KEY') ?? [];
}

function privateKeyFrom(secret: string): KeyObject {
  if (!secret.startsWith('-----')) {
    const seed = Buffer.from(hkdfSync('sha256', secret, 'holdpoint', 'signing', 32));
    const key = Buffer.concat([PKCS8_PREFIX, seed]);
    return createPrivateKey({ key, format: 'der', type: 'pkcs8' });
  }
  try {
    const key = createPrivateKey(secret);
    if (key.asymmetricKeyType === 'ed25519') return key;
  } catch {
    // The message below says what is wanted.
  }
  throw new UserError(
    'A key in HOLDPOINT_SIGNING_KEY is PEM, but no Ed25519 private key. Make one with: openssl genpkey -algorithm ed25519',
  );
}

function jwkOf(key: KeyObject): Promise<PublicJwk> {
  return completed(Jwk.parse(key.export({ format: 'jwk' })));
}

async function completed({ crv, x }: z.infer<typeof Jwk>): Promise<PublicJwk> {
  const jwk = { kty: 'OKP', crv, x } as const;
  return { ...jwk, kid: await calculateJwkThumbprint(jwk), alg: 'EdDSA', use: 'sig' };
}

function typeOf(kind: keyof Statements): string {
  return `holdpoint-${kind}`;
}

function headerOf(signed: string): { kid?: string; typ?: string } {
  try {
    return decodeProtectedHeader(signed);
  } catch {
    return {};
  }
}
