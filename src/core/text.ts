/** The text on one line, cut to `max` characters. */
export function oneLine(text: string, max: number): string {
  // Only the start can show, so only the start is read.
  const chars = [
    ...text
      .trimStart()
      .slice(0, max * 8)
      .replace(/\s+/g, ' ')
      .trimEnd(),
  ];
  return chars.length > max ? `${chars.slice(0, max - 1).join('')}…` : chars.join('');
}

/** Markdown that shows the text as it is, on one line: no link, image or emphasis comes of it. */
export function markdownLine(text: string, max: number): string {
  return `\`${oneLine(text.replaceAll('`', "'"), max) || ' '}\``;
}

/** Markdown that shows the text as it is, in a block. */
export function markdownBlock(text: string): string {
  const longestRun = (text.match(/`+/g) ?? []).reduce((max, run) => Math.max(max, run.length), 2);
  const fence = '`'.repeat(longestRun + 1);
  return `${fence}\n${text}\n${fence}`;
}

/** `a`, `a or b`, `a, b or c`. */
export function listed(items: readonly string[], conjunction: 'and' | 'or'): string {
  if (items.length < 2) return items.join('');
  return `${items.slice(0, -1).join(', ')} ${conjunction} ${items.at(-1)}`;
}
