/** Only Node 20 can be told to optimise no more than the hottest code. Later ones refuse that flag. */
const OPTIMISING = process.version.startsWith('v20.') ? '--interrupt-budget=1000000' : '--no-opt';

/** A process that lives for seconds spends more on optimising, and on keeping its heap small, than it gains. */
export const NODE_FLAGS = [
  OPTIMISING,
  '--liftoff-only',
  '--min-semi-space-size=16',
  '--initial-old-space-size=256',
  '--no-memory-reducer',
  '--single-threaded-gc',
];
