import { createHash } from 'node:crypto';
import { canonical } from '../core/json.js';

/** 128 bits of a digest, behind a prefix that says what it names. */
export function idFrom(prefix: string, hexDigest: string): string {
  return `${prefix}_${hexDigest.slice(0, 32)}`;
}

/** Equal values give equal ids, so a retry finds what it made before with no table to look in. */
export function hashId(prefix: string, value: unknown): string {
  return idFrom(prefix, createHash('sha256').update(canonical(value)).digest('hex'));
}
