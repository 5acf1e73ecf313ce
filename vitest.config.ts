import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { NODE_FLAGS } from './test/support/node-flags.js';

/** These change their process: its environment, its modules or Temporal's runtime. */
const ISOLATED = [
  'test/{manifest,replay,temporal}/*.test.ts',
  'test/outside/adapters.test.ts',
  'test/upgrade/mixed.test.ts',
  'test/wasm/capabilities.test.ts',
];

/** The slow files, roughly the slowest first. Vitest would go by size, and many of these are small. */
const SLOW =
  `record/postgres record/sqlite record/crashes delegation/crashes delegation/remote delegation/sub-agents
  channels/slack channels/together drivers/conversation artifacts/install cli/commands inbox/record inbox/requests long/runs notifications/push
  ops/history-limit inbox/sign-in access/people tools/isolation notifications/channels cli/run
  long/steering long/waiting tasks/lifecycle ops/encryption inbox/views tasks/crash examples/tools rounds/no-worker ops/soak
  tasks/murmur-manifests notifications/waiting tasks/no-worker rounds/deploys tasks/long ops/backup
  manual/tutorial outside/gate outside/requests ops/outage rounds/crash drivers/spending drivers/compaction drivers/schedules upgrade/upgrade`.split(
    /\s+/,
  );

/** Starts the slow files first, so that none is left to run alone at the end. */
class SlowFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => {
      const place = SLOW.findIndex((name) => moduleId.endsWith(`/test/${name}.test.ts`));
      return place < 0 ? SLOW.length : place;
    };
    // A process is reused only for a file of its own project, so each project's files stay together.
    const isolated = ({ project }: TestSpecification) => Number(project.config.isolate);
    return (await super.sort(files)).sort((a, b) => isolated(a) - isolated(b) || rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    globalSetup: 'test/support/global-setup.ts',
    // Much of a test's time is spent waiting for a deadline, so even two cores keep four busy.
    maxWorkers: 4,
    sequence: { sequencer: SlowFirst },
    projects: [
      // Temporal's libraries take a second or two to load, which files that share a process pay once.
      project({
        name: 'shared',
        include: ['test/**/*.test.ts'],
        exclude: ISOLATED,
        isolate: false,
      }),
      project({ name: 'isolated', include: ISOLATED }),
    ],
  },
});

export function project(files: {
  name: string;
  include: string[];
  exclude?: string[];
  isolate?: boolean;
}) {
  return {
    test: {
      ...files,
      execArgv: NODE_FLAGS,
      setupFiles: 'test/support/file-setup.ts',
      // Tests wait on conditions. These only end a test that would otherwise wait for ever.
      testTimeout: 300_000,
      hookTimeout: 300_000,
      // A look at a task costs some 10 ms of CPU, which is what the suite is short of.
      expect: { poll: { timeout: 150_000, interval: 200 } },
    },
  };
}
