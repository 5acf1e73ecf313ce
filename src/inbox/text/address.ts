/** `undefined` unless it is an http or https address, the only kind that the page links. */
export function webAddress(href: string): URL | undefined {
  const url = URL.parse(href);
  return url && ['http:', 'https:'].includes(url.protocol) ? url : undefined;
}
