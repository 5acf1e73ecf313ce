import type { Json } from './json.js';
import type { Request, Response } from './round.js';

export const MASK = '[secret]';

export function secretsOf(request: Request): string[] {
  return request.kind === 'form' ? (request.secrets ?? []) : [];
}

/** The response with `hide` applied to each secret in it. */
export function hideSecrets(
  request: Request,
  response: Response,
  hide: (secret: Json) => string = () => MASK,
): Response {
  if (response.action !== 'accept' || !response.content) return response;
  const secrets = secretsOf(request);
  const fields = Object.entries(response.content).map(([name, value]) => [
    name,
    secrets.includes(name) ? hide(value) : value,
  ]);
  return { action: 'accept', content: Object.fromEntries(fields) };
}
