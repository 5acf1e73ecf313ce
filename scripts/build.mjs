// Compiles the source, and bundles the workflows so that a worker starts without running webpack.
import { execSync } from 'node:child_process';
import { chmod, rm, writeFile } from 'node:fs/promises';
import { fileURLToPath } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';

const dist = (path = '') => fileURLToPath(new URL(`../dist/${path}`, import.meta.url));

await rm(dist(), { recursive: true, force: true });
execSync('tsc', { stdio: 'inherit' });
await chmod(dist('src/cli/main.js'), 0o755);

const { code } = await bundleWorkflowCode({
  workflowsPath: dist('workflows/index.js'),
  logger: new DefaultLogger('WARN'),
});
await writeFile(dist('workflow-bundle.js'), code);
