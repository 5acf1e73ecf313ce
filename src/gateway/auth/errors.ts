/**
 * Why a request was not let in. The message is fit to show, and Fastify's own error handler sends
 * `statusCode` and `headers`.
 */
export class AccessError extends Error {
  override readonly name = 'AccessError';
  /** 401: not known. 403: known, and not allowed. 503: the identity provider cannot say. */
  readonly statusCode: 401 | 403 | 503;
  readonly headers: Record<string, string>;

  constructor(
    statusCode: AccessError['statusCode'],
    message: string,
    { challenge, cause }: { challenge?: string; cause?: unknown } = {},
  ) {
    super(message, { cause });
    this.statusCode = statusCode;
    this.headers = challenge ? { 'www-authenticate': challenge } : {};
  }
}

// The challenges of RFC 6750.
const BEARER = 'Bearer realm="holdpoint"';

export function missingToken(): AccessError {
  return new AccessError(401, 'Send the header Authorization: Bearer TOKEN.', {
    challenge: BEARER,
  });
}

export function invalidToken(message = 'The token is not valid.'): AccessError {
  return new AccessError(401, message, { challenge: `${BEARER}, error="invalid_token"` });
}

export function missingScope(method: string): AccessError {
  return new AccessError(403, `This credential does not have the scope ${method}.`, {
    challenge: `${BEARER}, error="insufficient_scope", scope="${method}"`,
  });
}
