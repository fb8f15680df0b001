// Times `weftline view` from its start to a drawn first screen, in a browser that already runs.
// The floor is a blank page that is served and awaited in the same way.
import { once } from "node:events";
import { createServer } from "node:http";
import { startViewer } from "../tools/drive.js";
import { firstScreen, openPage } from "./browser.mjs";

const BLANK = `<!doctype html><body><script>
  requestAnimationFrame(() => (document.body.dataset.ready = "true"));
</script>`;

const [binary, trace, rounds = 5] = process.argv.slice(2);
if (!binary || !trace) {
  console.error("usage: node first-screen.mjs WEFTLINE TRACE [ROUNDS]");
  process.exit(2);
}

async function startBlank() {
  const server = createServer((_, reply) =>
    reply.setHeader("content-type", "text/html").end(BLANK),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  return { url: `http://127.0.0.1:${server.address().port}/`, stop: () => server.close() };
}

async function measure(page, start) {
  const began = performance.now();
  const { url, stop } = await start();
  try {
    await page.goto(url);
    await page.run(firstScreen);
    return Math.round(performance.now() - began);
  } finally {
    await stop();
  }
}

const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1];

const page = await openPage();
try {
  // The browser's first pages pay for the browser's own start.
  for (let round = 0; round < 5; round++) await measure(page, startBlank);
  const [screens, floors] = [[], []];
  for (let round = 0; round < rounds; round++) {
    screens.push(await measure(page, () => startViewer(binary, trace)));
    floors.push(await measure(page, startBlank));
  }
  console.log(JSON.stringify({ first_screen_ms: median(screens), floor_ms: median(floors) }));
} finally {
  await page.close();
}
