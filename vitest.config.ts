import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['test/**/*.test.ts'],
    globalSetup: 'test/support/global-setup.ts',
    setupFiles: 'test/support/cleanup.ts',
    // Much of a test's time is spent waiting for a deadline, so even two cores keep three busy.
    maxWorkers: 3,
    // Tests wait on conditions. These only end a test that would otherwise wait for ever.
    testTimeout: 300_000,
    hookTimeout: 300_000,
    expect: { poll: { timeout: 150_000, interval: 25 } },
  },
});
