// Starts the real binary and the system's Chromium, for the tests and the benchmark.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { createInterface } from "node:readline";
import { chromium } from "playwright-core";

/** @param {string} program */
export function findOnPath(program) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return folders.map((folder) => join(folder, program)).find(existsSync);
}

export const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--disable-background-networking",
];

export function findChromium() {
  const path =
    process.env.CHROMIUM ??
    ["chromium", "chromium-browser", "google-chrome"].map(findOnPath).find(Boolean);
  if (!path) throw new Error("Chromium is not on PATH: install it, or set CHROMIUM");
  return path;
}

export function launchChromium() {
  return chromium.launch({ executablePath: findChromium(), args: CHROMIUM_FLAGS });
}

/**
 * Runs `weftline view` until `stop` is called.
 * @param {string} binary
 * @param {string} trace
 * @param {string[]} flags
 * @returns {Promise<{ url: string, pid: number | undefined, stop: () => Promise<void> }>}
 */
export async function startViewer(binary, trace, flags = []) {
  const child = spawn(binary, ["view", trace, "--no-open", ...flags], {
    stdio: ["ignore", "pipe", "pipe"],
  });
  let complaint = "";
  child.stderr.on("data", (text) => (complaint += text));
  const closed = once(child, "close");
  const printed = once(createInterface(child.stdout), "line");
  const url = await Promise.race([printed.then(([line]) => line), closed.then(() => null)]);
  if (!url) throw new Error(`weftline view printed no address: ${complaint}`);
  const stop = async () => {
    child.kill();
    await closed;
  };
  return { url, pid: child.pid, stop };
}
