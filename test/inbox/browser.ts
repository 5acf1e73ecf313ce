import { readFile } from 'node:fs/promises';
import { createRequire } from 'node:module';
import {
  type Browser,
  type BrowserContextOptions,
  chromium,
  type Locator,
  type Page,
} from 'playwright-core';
import { expect, test } from 'vitest';
import which from 'which';
import { cleanUp, cleanUpAfterFile } from '../support/cleanup.js';

const WAIT_MS = 90_000;
/** The headless shell is first, as it opens a page with a third of the work. */
const NAMES = ['chromium-headless-shell', 'chromium', 'chromium-browser', 'google-chrome'];
const MISSING = 'No Chromium was found. Put `chromium` on PATH, or name the program in CHROMIUM.';

const [executablePath] = (process.env.CHROMIUM ? [process.env.CHROMIUM] : NAMES).flatMap(
  (name) => which.sync(name, { nothrow: true }) ?? [],
);
if (!executablePath && process.env.CI === 'true') throw new Error(MISSING);
if (!executablePath)
  process.stderr.write(`\n*** SKIPPING THE INBOX'S BROWSER TESTS. ${MISSING} ***\n\n`);

export const browserTest = test.skipIf(!executablePath);

/** This list replaces Playwright's own, so it starts with those of them that bear on these tests. */
const UNWANTED_FEATURES = [
  'AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,PaintHolding',
  'AimEnabled,LensOverlay,MediaRouter,NetworkTimeServiceQuerying,OptimizationHints,PreconnectToSearch',
  // Even when headless, Chromium draws parts of each window as web pages, in processes of their own.
  'InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,WebUIReloadButton',
  'WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,WebUIOmniboxPopup',
];
const args = ['--disable-gpu', '--disable-quic', `--disable-features=${UNWANTED_FEATURES}`];
let launched: Promise<Browser> | undefined;

/** One for each file. */
function launch() {
  if (!launched) {
    launched = chromium.launch({ executablePath, args });
    cleanUpAfterFile(async () => {
      await (await launched).close();
      launched = undefined;
    });
  }
  return launched;
}

/** A page in a browser profile of its own. An uncaught error or a CSP violation fails the test. */
export async function visit(url: string, options: BrowserContextOptions = {}) {
  const context = await (await launch()).newContext({
    locale: 'en-US',
    reducedMotion: 'reduce',
    ...options,
  });
  context.setDefaultTimeout(WAIT_MS);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on('pageerror', (error) => faults.push(error.message));
  page.on(
    'console',
    (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()),
  );
  cleanUp(async () => {
    // A page refreshes by itself, so a handler of its requests may be under way, and will now fail.
    for (const each of [page, context]) await each.unrouteAll({ behavior: 'ignoreErrors' });
    await context.close();
    expect(faults).toEqual([]);
  });
  await page.goto(url);
  return Object.assign(page, { faults });
}

export const PHONE = { viewport: { width: 375, height: 740 } };

/** The page, once it has been signed in to with that token. */
export async function visitAs(token: string, url: string, options: BrowserContextOptions = {}) {
  const page = await visit(url, options);
  await page.getByLabel('Access token').fill(token);
  await page.keyboard.press('Enter');
  await button(page, 'Sign out').waitFor();
  return page;
}

export function button(within: Page | Locator, name: string) {
  return within.getByRole('button', { name, exact: true });
}

/** Waits until the text is visible. */
export function sees(within: Page | Locator, text: string | RegExp) {
  return within.getByText(text).filter({ visible: true }).first().waitFor();
}

/** Fails on what axe holds to be serious, in light or dark, and on a page wider than its window. */
export async function expectAccessible(page: Page) {
  const axe = createRequire(import.meta.url).resolve('axe-core/axe.min.js');
  if (!(await page.evaluate(() => 'axe' in window)))
    await page.evaluate(await readFile(axe, 'utf8'));
  for (const colorScheme of ['dark', 'light'] as const) {
    await page.emulateMedia({ colorScheme });
    const only = colorScheme === 'dark' ? { runOnly: ['color-contrast'] } : {};
    const { violations } = await page.evaluate(
      (only) => window.axe.run({ preload: false, ...only }),
      only,
    );
    const serious = violations.filter(({ impact }) => ['serious', 'critical'].includes(impact));
    expect(
      serious.map(({ id, nodes }) => [colorScheme, id, nodes.map(({ html }) => html)]),
    ).toEqual([]);
  }
  const overflowing = await page.$$eval('html, .pane, .rows', (boxes) =>
    boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.className),
  );
  expect(overflowing).toEqual([]);
}

/** Presses keys in a field, one at a time. `{Home}` is a named key, and the rest is typed. */
export async function press(field: Locator, keys: string) {
  await field.focus();
  const { keyboard } = field.page();
  for (const [index, piece] of keys.split(/\{([A-Z][\w+]+)\}/).entries()) {
    await (index % 2 === 0 ? keyboard.type(piece) : keyboard.press(piece));
  }
}

/** Composes 漢 at the caret, as a Japanese input method does. */
export async function composeKanji(page: Page) {
  const session = await page.context().newCDPSession(page);
  for (const text of ['k', 'か', 'かn', 'かん', '漢']) {
    const caret = text.length;
    await session.send('Input.imeSetComposition', {
      text,
      selectionStart: caret,
      selectionEnd: caret,
    });
  }
  await session.send('Input.insertText', { text: '漢' });
}
