// Times speedscope from being given a file to its first screen, in seconds. It does not finish
// with 10^7 events of Chrome's JSON, so it gets their spans alone, in its own shorter format.
import { createReadStream, writeFileSync } from "node:fs";
import { createInterface } from "node:readline";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { openPage } from "./browser.mjs";

const [speedscope, file] = process.argv.slice(2);
if (!speedscope || !file) {
  console.error("usage: node speedscope.mjs PACKAGE-FOLDER CHROME-JSON");
  process.exit(2);
}

/** Runs in the page. Its title names the profile once that is shown. */
async function shown() {
  while (document.title === "speedscope") {
    if (document.body.textContent.includes("Something went wrong")) throw new Error("it failed");
    await new Promise(requestAnimationFrame);
  }
  await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
}

/** Takes what `weftline export` writes: an event a line, each thread's spans by their starts. */
async function convert(from, to) {
  const [frames, threads] = [new Map(), new Map()];
  const close = ({ events, open }, until) => {
    while (open.at(-1)?.at <= until) events.push(JSON.stringify({ type: "C", ...open.pop() }));
  };
  for await (const line of createInterface(createReadStream(from))) {
    if (!line.includes('"ph":"X"')) continue;
    const { pid, name, ts, dur } = JSON.parse(line.replace(/,$/, ""));
    if (!frames.has(name)) frames.set(name, frames.size);
    if (!threads.has(pid)) threads.set(pid, { events: [], open: [], end: 0 });
    const [thread, frame, at] = [threads.get(pid), frames.get(name), Math.round(1000 * ts)];
    close(thread, at);
    thread.events.push(JSON.stringify({ type: "O", frame, at }));
    thread.open.push({ frame, at: at + Math.round(1000 * dur) });
    thread.end = Math.max(thread.end, thread.open.at(-1).at);
  }
  const profiles = [...threads].map(([pid, thread]) => {
    close(thread, Infinity);
    const about = `"type":"evented","name":"${pid}","unit":"nanoseconds","startValue":0`;
    return `{${about},"endValue":${thread.end},"events":[${thread.events}]}`;
  });
  const shared = JSON.stringify({ frames: [...frames.keys()].map((name) => ({ name })) });
  writeFileSync(to, `{"shared":${shared},"profiles":[${profiles}]}`);
}

const own = resolve(`${file}.speedscope.json`);
await convert(file, own);
// It draws with WebGL.
const page = await openPage(["--enable-unsafe-swiftshader"]);
try {
  await page.goto(pathToFileURL(join(speedscope, "dist/release/index.html")).href);
  const { result } = await page.send("Runtime.evaluate", {
    expression: "document.querySelector('input[type=file]')",
  });
  const began = performance.now();
  await page.send("DOM.setFileInputFiles", { objectId: result.objectId, files: [own] });
  await page.run(shown);
  console.log((performance.now() - began) / 1000);
} finally {
  await page.close();
}
