export { admission } from './admission.js';
export { task } from './task.js';
