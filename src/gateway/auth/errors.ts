/**
 * Why a request was not let in. The message is fit to show, and Fastify's own error handler sends
 * `statusCode` and `headers`.
 */
export class AccessError extends Error {
  override readonly name = 'AccessError';
  /** 401: not known. 403: known, and not allowed. 429: over a limit. 503: the identity provider cannot say. */
  readonly statusCode: 401 | 403 | 429 | 503;
  readonly headers: Record<string, string>;

  constructor(
    statusCode: AccessError['statusCode'],
    message: string,
    { headers = {}, cause }: { headers?: Record<string, string>; cause?: unknown } = {},
  ) {
    super(message, { cause });
    this.statusCode = statusCode;
    this.headers = headers;
  }
}

// The challenges of RFC 6750.
const BEARER = 'Bearer realm="holdpoint"';

export function missingToken(): AccessError {
  return new AccessError(401, 'Send the header Authorization: Bearer TOKEN.', {
    headers: { 'www-authenticate': BEARER },
  });
}

export function invalidToken(message = 'The token is not valid.'): AccessError {
  return new AccessError(401, message, {
    headers: { 'www-authenticate': `${BEARER}, error="invalid_token"` },
  });
}

export function missingScope(method: string): AccessError {
  return new AccessError(403, `This credential does not have the scope ${method}.`, {
    headers: { 'www-authenticate': `${BEARER}, error="insufficient_scope", scope="${method}"` },
  });
}

export function overLimit(limit: string, retryAfterSecs: number): AccessError {
  return new AccessError(
    429,
    `Over the limit of ${limit} (network.limits). Try again in ${retryAfterSecs} s.`,
    {
      headers: { 'retry-after': String(retryAfterSecs) },
    },
  );
}
