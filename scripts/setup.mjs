// Makes a checkout ready to run: installs the dependencies if they are missing or stale, and builds.
import { execSync } from 'node:child_process';
import { statSync } from 'node:fs';

const changedAt = (file) => statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
const run = (command) => execSync(command, { stdio: 'inherit' });

try {
  if (changedAt('node_modules/.package-lock.json') < changedAt('package-lock.json')) {
    run('npm ci --include=dev --ignore-scripts');
  }
  run('npm run --silent build');
} catch {
  // The command has printed its own error.
  process.exit(1);
}
