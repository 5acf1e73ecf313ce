import base, { project } from '../../vitest.config.js';

const projects = [project({ name: 'record', include: ['test/{replay,upgrade}/record*.ts'] })];

export default { test: { ...base.test, projects } };
