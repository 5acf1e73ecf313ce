export { admission } from './admission.js';
export { courier } from './courier.js';
export { postscript } from './postscript.js';
export { task } from './task.js';
