export interface Row {
  what: string;
  measured: string;
  target?: string;
  met?: boolean;
}

export async function timed(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Does `work` `count` times, `width` at once. */
export async function inParallel(
  count: number,
  width: number,
  work: () => Promise<unknown>,
): Promise<void> {
  let left = count;
  async function lane(): Promise<void> {
    while (left-- > 0) await work();
  }
  await Promise.all(Array.from({ length: width }, lane));
}

/** Takes the subjects in turn, so that whatever else the machine does falls on all alike. */
export async function inTurn<Name extends string>(
  rounds: number,
  subjects: Record<Name, () => Promise<number | number[]>>,
): Promise<Record<Name, number[]>> {
  const names = Object.keys(subjects) as Name[];
  const samples = Object.fromEntries(names.map((name) => [name, [] as number[]])) as Record<
    Name,
    number[]
  >;
  for (let round = 0; round < rounds; round++) {
    for (const name of names) samples[name].push(...[await subjects[name]()].flat());
  }
  return samples;
}

export function percentile(samples: number[], fraction: number): number {
  return samples.toSorted((a, b) => a - b)[Math.ceil(fraction * samples.length) - 1] ?? Number.NaN;
}

export function median(samples: number[]): number {
  return percentile(samples, 0.5);
}

export function milliseconds(samples: number[]): string {
  return `${median(samples).toFixed(1)} ms, p95 ${percentile(samples, 0.95).toFixed(1)}`;
}

export function atMost(what: string, value: number, limit: number): Row {
  return { what, measured: value.toFixed(2), target: `at most ${limit}`, met: value <= limit };
}

export function atLeast(what: string, value: number, limit: number): Row {
  return { what, measured: value.toFixed(2), target: `at least ${limit}`, met: value >= limit };
}
