// Compiles the source, and bundles the workflows so that a worker starts without running webpack.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { chmod, rm, writeFile } from 'node:fs/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { buildInbox } from './build-inbox.mjs';

const dist = (path = '') => fileURLToPath(new URL(`../dist/${path}`, import.meta.url));

// `npx holdpoint` in a checkout prepares it each time, which would pull the build from under an agent.
if (process.env.npm_command === 'exec' && existsSync(dist('workflow-bundle.js'))) process.exit();

await rm(dist(), { recursive: true, force: true });
execSync('tsc', { stdio: 'inherit' });
await chmod(dist('src/cli/main.js'), 0o755);
await buildInbox();

const { editorSchema } = await import(pathToFileURL(dist('src/manifest/editor-schema.js')));
await writeFile(dist('murmur.schema.json'), JSON.stringify(editorSchema(), null, 2));

async function bundleWorkflows(file, options) {
  const { code } = await bundleWorkflowCode({
    workflowsPath: dist('workflows/index.js'),
    workflowInterceptorModules: [dist('workflows/tracing.js')],
    logger: new DefaultLogger('WARN'),
    ...options,
  });
  await writeFile(dist(file), code);
}

await bundleWorkflows('workflow-bundle.js');
// A failure converter is part of a bundle, and this one hides messages that the UI should show
// unless they are to be encrypted.
await bundleWorkflows('workflow-bundle-encrypted.js', {
  failureConverterPath: dist('src/temporal/failure-converter.js'),
});
