// Times `weftline view` from its start to a drawn first screen, in a browser that already runs.
// The floor is a blank page that is served and awaited in the same way.
import { once } from "node:events";
import { createServer } from "node:http";
import { launchChromium, startViewer } from "../tools/drive.js";

const ROUNDS = 5;
const BLANK = `<!doctype html><body><script>
  requestAnimationFrame(() => (document.body.dataset.ready = "true"));
</script>`;

const [binary, trace] = process.argv.slice(2);
if (!binary || !trace) {
  console.error("usage: node first-screen.mjs WEFTLINE TRACE");
  process.exit(2);
}

async function startBlank() {
  const server = createServer((_, reply) =>
    reply.setHeader("content-type", "text/html").end(BLANK),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}/`, stop: () => server.close() };
}

async function measure(browser, start) {
  const page = await browser.newPage({ viewport: { width: 1600, height: 900 } });
  const began = performance.now();
  const { url, stop } = await start();
  try {
    await page.goto(url, { waitUntil: "commit" });
    await page.waitForFunction(() => document.body?.dataset.ready === "true");
    return Math.round(performance.now() - began);
  } finally {
    await page.close();
    await stop();
  }
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const browser = await launchChromium();
try {
  // The browser's first page pays for the browser's own start.
  await measure(browser, startBlank);
  const [screens, floors] = [[], []];
  for (let round = 0; round < ROUNDS; round++) {
    screens.push(await measure(browser, () => startViewer(binary, trace)));
    floors.push(await measure(browser, startBlank));
  }
  console.log(
    JSON.stringify({
      first_screen_ms: median(screens),
      floor_ms: median(floors),
      first_screen_runs_ms: screens,
      floor_runs_ms: floors,
    }),
  );
} finally {
  await browser.close();
}
