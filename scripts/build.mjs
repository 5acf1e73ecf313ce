// Compiles the source, and bundles the workflows so that a worker starts without running webpack.
import { execSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { chmod, rm, writeFile } from 'node:fs/promises';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { gzipSync } from 'node:zlib';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import { buildInbox, licensesOf } from './build-inbox.mjs';

/** Inlined CommonJS needs it for Node's own modules. */
const REQUIRE =
  "import { createRequire } from 'node:module'; const require = createRequire(import.meta.url);";

const dist = (path = '') => fileURLToPath(new URL(`../dist/${path}`, import.meta.url));

// `npx holdpoint` in a checkout prepares it each time, which would pull the build from under an agent.
if (process.env.npm_command === 'exec' && existsSync(dist('workflow-bundle.js.gz'))) process.exit();

await rm(dist(), { recursive: true, force: true });
execSync('tsc', { stdio: 'inherit' });
await chmod(dist('src/cli/main.js'), 0o755);
await buildInbox();
await inlinePackages('src/temporal/settings.js');

const { editorSchema } = await import(pathToFileURL(dist('src/agents/manifest/editor-schema.js')));
await writeFile(dist('murmur.schema.json'), JSON.stringify(editorSchema(), null, 2));

/** Puts the packages that a module imports into it, so that they need not be installed. */
async function inlinePackages(file) {
  const { metafile } = await build({
    absWorkingDir: dist('..'),
    entryPoints: [dist(file)],
    outfile: dist(file),
    allowOverwrite: true,
    bundle: true,
    platform: 'node',
    format: 'esm',
    external: ['./dist/src/core/*'],
    banner: { js: REQUIRE },
    metafile: true,
  });
  await writeFile(dist(file.replace(/js$/, 'licenses.txt')), await licensesOf(metafile.inputs));
}

async function bundleWorkflows(file, options) {
  const { code } = await bundleWorkflowCode({
    workflowsPath: dist('workflows/index.js'),
    workflowInterceptorModules: [dist('workflows/tracing.js')],
    // No module holds state, so all workflows can share one copy, where each would load its own.
    preloadModules: [dist('workflows/index.js'), dist('workflows/tracing.js')],
    // Stack traces keep their lines. The sources' text would be half the bundle, in each thread.
    webpackConfigHook: (config) => ({ ...config, devtool: 'inline-nosources-source-map' }),
    logger: new DefaultLogger('WARN'),
    ...options,
  });
  // Unpacked, the two bundles would be two fifths of the installed package.
  await writeFile(dist(file), gzipSync(code));
}

await bundleWorkflows('workflow-bundle.js.gz');
// A failure converter is part of a bundle, and this one hides messages that the UI should show
// unless they are to be encrypted.
await bundleWorkflows('workflow-bundle-encrypted.js.gz', {
  failureConverterPath: dist('src/temporal/failure-converter.js'),
});
