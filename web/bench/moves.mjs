// Times random zooms and pans with each statistic open, from the move to the end of the frame that
// draws the last reply, and notes the most memory that the server and the page hold. With --scroll it
// counts frames while the rows scroll, against those of a page that does nothing.
import { readFileSync } from "node:fs";
import { startViewer } from "../tools/drive.js";
import { firstScreen, openPage } from "./browser.mjs";

const TABS = ["profile", "histogram", "mountain", "flame", "matrix"];
const MOVES = 60;
const NARROWEST_NS = 50_000;
const FRAMES = 400;
const PIXELS_PER_FRAME = 40;

const [binary, trace, mode] = process.argv.slice(2);
if (!binary || !trace) {
  console.error("usage: node moves.mjs WEFTLINE TRACE [--scroll]");
  process.exit(2);
}

/** What is its own: the trace's mapped pages and the browser's code are not. */
function mebibytes(pid) {
  const status = readFileSync(`/proc/${pid}/status`, "utf8");
  const sizes = ["RssAnon", "RssShmem"].map((key) => status.match(`${key}:\\s*(\\d+)`)[1]);
  return (Number(sizes[0]) + Number(sizes[1])) / 1024;
}

/** Runs in the page. It turns the wheel so far that the view gets this long, or else pans. */
async function move(length, place) {
  const frame = () => new Promise(requestAnimationFrame);
  const [{ start, end }, canvas] = [
    document.querySelector(".ticks").dataset,
    document.querySelector("canvas"),
  ];
  const { x, y, width } = canvas.getBoundingClientRect();
  const turn = length
    ? { deltaY: 180 * Math.log2(length / (end - start)) }
    : { deltaX: (place < 0.5 ? -0.7 : 0.7) * width };
  await frame();
  const began = performance.now();
  canvas.dispatchEvent(
    new WheelEvent("wheel", { ...turn, clientX: x + place * width, clientY: y }),
  );
  do {
    await frame();
    // This comes in the same frame, after the page's own work.
    let observer;
    await new Promise((done) => (observer = new ResizeObserver(done)).observe(document.body));
    observer.disconnect();
  } while (document.body.dataset.busy === "true");
  await new Promise((painted) => setTimeout(painted));
  if (document.querySelector("[role=alert]")) throw new Error("a request failed");
  return performance.now() - began;
}

/** Runs in the page. Returns the frames a second. */
async function scroll(frames, pixels) {
  const began = await new Promise(requestAnimationFrame);
  let now = began;
  for (let frame = 0; frame < frames; frame++) {
    document.querySelector(".scroller").scrollBy(0, pixels);
    now = await new Promise(requestAnimationFrame);
  }
  return (1000 * frames) / (now - began);
}

async function measureMoves(page, server) {
  const duration = await page.run(() => Number(document.querySelector(".ticks").dataset.end));
  const figures = { server_mib: 0, page_mib: 0 };
  let seed = 1;
  const random = () => (seed = (seed * 48271) % 2147483647) / 2147483647;
  for (const tab of TABS) {
    const times = (figures[tab] = []);
    for (let step = 0; step < MOVES; step++) {
      if (step % (MOVES / 2) === 0) {
        const histogram = JSON.stringify({ measure: step ? "latency" : "duration" });
        await page.run(
          (hash) => (location.hash = hash),
          `${new URLSearchParams({ tab, histogram })}`,
        );
        await page.run(move, duration / 2, 0.5);
      }
      // Two in three are zooms, to any depth.
      const length = step % 3 < 2 ? NARROWEST_NS * (duration / NARROWEST_NS) ** random() : 0;
      times.push(await page.run(move, length, random()));
      const { processInfo } = await page.ask("SystemInfo.getProcessInfo");
      const pages = processInfo.filter(({ type }) => type === "renderer");
      figures.page_mib = Math.max(figures.page_mib, ...pages.map(({ id }) => mebibytes(id)));
      figures.server_mib = Math.max(figures.server_mib, mebibytes(server.pid));
    }
  }
  return figures;
}

async function measureScrolling(page) {
  const still = await page.run(scroll, FRAMES / 4, 0);
  return { still, scrolling: await page.run(scroll, FRAMES, PIXELS_PER_FRAME) };
}

const [page, server] = [await openPage(), await startViewer(binary, trace)];
try {
  await page.goto(server.url);
  await page.run(firstScreen);
  console.log(JSON.stringify(await (mode ? measureScrolling(page) : measureMoves(page, server))));
} finally {
  await page.close();
  await server.stop();
}
