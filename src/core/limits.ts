const KiB = 1024;
const MiB = 1024 * KiB;

/** Every limit that users can meet. docs/limits.md lists them. */
export const LIMITS = {
  bodyBytes: MiB,
  jsonDepth: 64,
  metadataBytes: 16 * KiB,
  idLength: 256,
  manifestBytes: MiB,
  manifestValues: 100_000,
  defaultResultBytes: 64 * KiB,
  resultBytes: 256 * KiB,
  roundBytes: 256 * KiB,
  /** One reply of a model, with its reasoning. */
  replyBytes: MiB,
  /** The final arguments of all the calls of one turn. */
  turnArgumentBytes: 768 * KiB,
  /** The push configs that a task has at one time, and how often one may be created or replaced. */
  pushConfigs: 10,
  pushConfigWrites: 50,
  pushConfigBytes: 8 * KiB,
  /** How many deliveries that were given up a task's trail lists. The log has them all. */
  abandonedDeliveries: 1000,
  /** A `.mur.zip`, and the sum of what it holds. */
  archiveBytes: 128 * MiB,
  unpackedBytes: 256 * MiB,
  archiveEntries: 10_000,
  defaultWasmMemoryBytes: 512 * MiB,
  /** The calls of WASM tools that one worker runs at once. */
  wasmCalls: 8,
  /** Temporal terminates a workflow at 50 MB or 51,200 events; a task fails cleanly before that. */
  historyBytes: 40 * MiB,
  historyEvents: 45_000,
} as const;

export function formatBytes(bytes: number): string {
  if (bytes % MiB === 0) return `${bytes / MiB} MiB`;
  return bytes % KiB === 0 ? `${bytes / KiB} KiB` : `${bytes} bytes`;
}
