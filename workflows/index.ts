export { admission } from './admission/workflow.js';
export { courier, lookout } from './delivery/courier.js';
export { postscript } from './delivery/late-notes.js';
export { callClaim, exposedTools } from './gate.js';
export { explanation, scheduled } from './helpers.js';
export { watcher } from './task/delegation/watcher.js';
export { task } from './task/workflow.js';
