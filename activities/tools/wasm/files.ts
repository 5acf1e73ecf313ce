import type * as Shim from '@bytecodealliance/preview2-shim';

type Files = ReturnType<typeof Shim.filesystem.createFilesystem>;
type Descriptor = Files['types']['Descriptor']['prototype'];

/**
 * A file system that holds `folder` alone, or nothing.
 *
 * The shim refuses a path that leaves the folder, by ".." or through a link. But it checks a path
 * and then uses it, and a second call could put a link there in between. So a tool can neither make
 * a symbolic link nor move one.
 */
export function confinedFiles(filesystem: typeof Shim.filesystem, folder?: string): Files {
  const files = filesystem.createFilesystem({ preopens: folder ? { '.': folder } : {} });
  const methods: Descriptor = files.types.Descriptor.prototype;
  const { linkAt, renameAt } = methods;
  methods.symlinkAt = () => {
    throw 'not-permitted';
  };
  methods.linkAt = function (this: Descriptor, flags, path, ...target) {
    refuseLinks(this, path);
    linkAt.call(this, flags, path, ...target);
  };
  methods.renameAt = function (this: Descriptor, path, ...target) {
    refuseLinks(this, path);
    renameAt.call(this, path, ...target);
  };
  return files;
}

/** Throws if the path is a symbolic link, or a folder with one anywhere in it. */
function refuseLinks(base: Descriptor, path: string): void {
  const { type } = base.statAt({}, path);
  if (type === 'symbolic-link') throw 'not-permitted';
  if (type !== 'directory') return;
  const folder = base.openAt({}, path, { directory: true }, { read: true });
  const entries = folder.readDirectory();
  try {
    for (let entry = entries.readDirectoryEntry(); entry; entry = entries.readDirectoryEntry()) {
      refuseLinks(folder, entry.name);
    }
  } finally {
    for (const resource of [entries, folder]) (resource as unknown as Disposable)[Symbol.dispose]();
  }
}
