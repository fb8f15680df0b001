// Drives Chromium through its bare protocol. Playwright has the page copy and keep every reply for
// it, which doubles the time and the memory that a request takes.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { CHROMIUM_FLAGS, findChromium } from "../tools/drive.js";

export async function openPage(more = []) {
  const profile = mkdtempSync(join(tmpdir(), "weftline-bench-"));
  const flags = [
    ...CHROMIUM_FLAGS,
    ...more,
    ...["--headless", "--no-first-run", "--disable-component-update", "--disable-sync"],
    ...["--remote-debugging-pipe", `--user-data-dir=${profile}`, "--force-prefers-reduced-motion"],
    ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
  ];
  const child = spawn(findChromium(), flags, {
    stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"],
  });
  const waiting = new Map();
  let [unread, last] = ["", 0];
  child.stdio[4].setEncoding("utf8").on("data", (text) => {
    const messages = (unread + text).split("\0");
    unread = messages.pop();
    for (const { id, method, result, params, error } of messages.map((it) => JSON.parse(it))) {
      if (method === "Inspector.targetCrashed")
        waiting.forEach((it) => it.reject(new Error("the page crashed")));
      else if (error) waiting.get(id)?.reject(new Error(error.message));
      else waiting.get(id ?? method)?.resolve(result ?? params);
    }
  });
  const wait = (key) => new Promise((resolve, reject) => waiting.set(key, { resolve, reject }));
  const ask = (method, params = {}, sessionId) => {
    child.stdio[3].write(`${JSON.stringify({ id: ++last, method, params, sessionId })}\0`);
    return wait(last);
  };
  const { targetId } = await ask("Target.createTarget", { url: "about:blank" });
  const { sessionId } = await ask("Target.attachToTarget", { targetId, flatten: true });
  const send = (method, params) => ask(method, params, sessionId);
  await send("Emulation.setDeviceMetricsOverride", {
    width: 1600,
    height: 900,
    deviceScaleFactor: 1,
    mobile: false,
  });
  await send("Page.enable");
  return {
    ask,
    send,
    wait,
    async goto(url) {
      await Promise.all([wait("Page.loadEventFired"), send("Page.navigate", { url })]);
    },
    /** Runs a function in the page. */
    async run(work, ...given) {
      const expression = `(${work})(...${JSON.stringify(given)})`;
      const reply = await send("Runtime.evaluate", {
        expression,
        awaitPromise: true,
        returnByValue: true,
      });
      if (reply.exceptionDetails) throw new Error(reply.result.description);
      return reply.result.value;
    },
    async close() {
      await Promise.all([once(child, "close"), ask("Browser.close")]);
      rmSync(profile, { recursive: true, force: true, maxRetries: 9 });
    },
  };
}

/** Runs in the page. */
export async function firstScreen() {
  while (document.body.dataset.ready !== "true") await new Promise(requestAnimationFrame);
}
