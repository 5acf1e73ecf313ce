import { createApp } from './app.mjs';

const { HOLDPOINT_URL: url = 'http://localhost:52222', HOLDPOINT_TOKEN: token } = process.env;

// Stands in for a real sign-in: whoever opens NAME.localhost is the user NAME.
const userOf = ({ headers }) => /^([\w-]+)\.localhost:/.exec(headers.host)?.[1];

createApp({ url, token, userOf }).listen(3000, '127.0.0.1', () => {
  console.log('Open http://customer-a.localhost:3000 and http://customer-b.localhost:3000');
});
