import { stdioDesk } from '../support/desk.js';
import { testFiles } from './files.js';
import { testFinding } from './finding.js';
import { testKeeping } from './keeping.js';
import { createDatabase, createOffice } from './office.js';

const database = await createDatabase('SQLite');
const office = await createOffice(database.url, {}, [
  { name: 'desk', mcp: stdioDesk('current'), tools: ['label.print'], approval: false },
]);
await office.start();

testFinding(office);
testFiles(office, database);
testKeeping(office, database);
