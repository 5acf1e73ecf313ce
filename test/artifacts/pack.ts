import { readFileSync } from 'node:fs';
import { crc32, deflateRawSync } from 'node:zlib';
import { componentEmbed, componentNew, parse } from '@bytecodealliance/jco-transpile/wasm-tools';
import { stringify } from 'yaml';

export const SCHEMA = { type: 'object', properties: { x: { type: 'string' } }, required: ['x'] };

const source = (file: string) =>
  readFileSync(new URL(`../wasm/components/${file}`, import.meta.url), 'utf8');

/** Compiles one of test/wasm/components. */
export async function component(name: string) {
  const binary = await parse(`(module ${source(`${name}.wat`)} ${source('common.wat')})`);
  return componentNew(await componentEmbed({ binary, witSource: source('interfaces.wit') }), []);
}

/** A `.mur.zip`. `manifest` is laid over that of a tool, and `files` are added. */
export function pack(wasm: Uint8Array, manifest: object, files: Record<string, Content> = {}) {
  const own = { version: '1.0.0', runtime: 'tool', input_schema: SCHEMA, ...manifest };
  return zip({ 'murmur.yaml': stringify(own), 'tool.wasm': wasm, ...files });
}

/** With `size`, the archive states that in place of the true size. */
type Content = string | Uint8Array | { bytes: Uint8Array; size: number };

/** Unlike a zip library, this writes whatever names and sizes it is given. */
export function zip(files: Record<string, Content>) {
  const fields = (...values: [bytes: number, value: number][]) =>
    Buffer.concat(
      values.map(([bytes, value]) => {
        const field = Buffer.alloc(bytes);
        field.writeUIntLE(value, 0, bytes);
        return field;
      }),
    );
  const entries: Buffer[] = [];
  const directory: Buffer[] = [];
  let offset = 0;
  for (const [path, content] of Object.entries(files)) {
    const name = Buffer.from(path);
    const bytes = Buffer.from(content.bytes ?? content);
    const packed = deflateRawSync(bytes, { level: 1 });
    const size = content.size ?? bytes.length;
    // biome-ignore format: one field after another, as the format lists them
    const shared = fields([2, 20], [2, 0x800], [2, 8], [4, 0], [4, crc32(bytes)], [4, packed.length], [4, size], [2, name.length], [2, 0]);
    const entry = Buffer.concat([fields([4, 0x04034b50]), shared, name, packed]);
    entries.push(entry);
    directory.push(fields([4, 0x02014b50], [2, 20]), shared, Buffer.alloc(10));
    directory.push(fields([4, offset]), name);
    offset += entry.length;
  }
  const index = Buffer.concat(directory);
  const count = entries.length;
  // biome-ignore format: as above
  const end = fields([4, 0x06054b50], [4, 0], [2, count], [2, count], [4, index.length], [4, offset], [2, 0]);
  return Buffer.concat([...entries, index, end]);
}
