import { testFinding } from './finding.js';
import { testKeeping } from './keeping.js';
import { createDatabase, createOffice } from './office.js';

const database = await createDatabase('PostgreSQL');
const office = await createOffice(database.url);
await office.start();

testFinding(office);
testKeeping(office, database);
