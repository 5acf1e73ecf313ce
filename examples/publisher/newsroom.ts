import { mkdir, writeFile } from 'node:fs/promises';
import { defineTool } from 'holdpoint';
import { z } from 'zod';

const PUBLISHED = new URL('published/', import.meta.url);

const listChanges = defineTool({
  name: 'list_changes',
  description: 'List what changed in the latest release.',
  idempotent: true,
  run: () => '- Exports now keep their column order.\n- Search finds words with accents.',
});

const publish = defineTool({
  name: 'publish',
  description: 'Publish a post for everyone to read.',
  parameters: z.object({
    slug: z.string().regex(/^[a-z0-9-]+$/),
    title: z.string(),
    body: z.string(),
  }),
  approval: {
    timeoutSecs: 24 * 3600,
    onTimeout: 'continue',
    describe: ({ slug, title, body }) => ({
      prompt: `Publish "${title}"?`,
      preview: { mediaType: 'text/markdown', text: page(title, body) },
      onApprove: `The post goes live as ${slug}.md.`,
      onReject: 'Nothing is published.',
    }),
  },
  async run({ slug, title, body }) {
    await mkdir(PUBLISHED, { recursive: true });
    await writeFile(new URL(`${slug}.md`, PUBLISHED), page(title, body));
    return `Published as ${slug}.md.`;
  },
});

function page(title: string, body: string): string {
  return `# ${title}\n\n${body}\n`;
}

export default [listChanges, publish];
