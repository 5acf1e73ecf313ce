/** Murmur's `network.allow`. An entry with no scheme spans both, and then every port unless it names one. */

export const ALLOW_ENTRY = /^(?:(https?):\/\/)?([a-z\d][a-z\d.-]*)(?::(\d{1,5}))?\/?$/i;

/** Whether the entries allow all that `wanted` does, which is an origin or another entry. */
export function allows(entries: string[], wanted: string): boolean {
  const target = parse(wanted);
  return entries
    .map(parse)
    .some(
      (rule) =>
        rule &&
        target &&
        rule.host === target.host &&
        (rule.scheme === undefined || rule.scheme === target.scheme) &&
        (rule.port === undefined || rule.port === target.port),
    );
}

function parse(entry: string): { scheme?: string; host: string; port?: number } | undefined {
  const [, scheme, host, port] = ALLOW_ENTRY.exec(entry.toLowerCase()) ?? [];
  if (!host) return undefined;
  const usual = scheme ? (scheme === 'https' ? 443 : 80) : undefined;
  return { scheme, host, port: port ? Number(port) : usual };
}
