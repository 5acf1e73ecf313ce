import { QueryClientProvider } from '@tanstack/react-query';
import { createRoot } from 'react-dom/client';
import { Router } from 'wouter';
import { App } from './app.js';
import { INBOX, LINKED_TASK, queries } from './data/client.js';
import { LinkedRequestPage } from './linked-request.js';

// The icon's address is relative, and a browser would resolve it anew for each view's address.
const icon = document.querySelector('link[rel=icon]') as HTMLLinkElement;
icon.setAttribute('href', icon.href);

createRoot(document.getElementById('root') as HTMLElement).render(
  <QueryClientProvider client={queries}>
    <Router base={INBOX}>
      {LINKED_TASK ? <LinkedRequestPage taskId={LINKED_TASK} /> : <App />}
    </Router>
  </QueryClientProvider>,
);
