/** The viewer as a user meets it. Things on the canvas are found by their colour. */

import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { range } from "d3-array";
import type { Browser, Locator, Page } from "playwright-core";
import { afterAll, afterEach, beforeAll, beforeEach, expect } from "vitest";
import { MARK_HEIGHT, PADDING } from "../../src/timeline/layout";
import { launchChromium, startViewer } from "../../tools/drive.js";
import { WEFTLINE } from "./recording";

export const PIXEL_RATIO = 2;

export interface Spot {
  x: number;
  y: number;
}

export class Viewer {
  page!: Page;
  server!: Awaited<ReturnType<typeof startViewer>>;

  get details(): Locator {
    return this.page.getByRole("region", { name: "Details" });
  }

  /** The box in the legend for a state, a group or the arrows. */
  checkbox(name: string): Locator {
    return this.page.getByRole("checkbox", { name, exact: name !== "Arrows" });
  }

  /** Waits until the view has stopped moving and all that it needs is drawn. */
  async settle(): Promise<void> {
    await this.page.evaluate(() => new Promise(requestAnimationFrame));
    await this.page.locator("body[data-busy=false]").waitFor();
  }

  /** Goes to the view that follows a `#`. */
  async go(view: string): Promise<void> {
    await this.page.goto(this.page.url().replace(/#.*|$/, `#${view}`));
    await this.settle();
  }

  async press(key: string): Promise<void> {
    await this.page.keyboard.press(key);
    await this.settle();
  }

  /** What the line under the timeline says of one thing. */
  async status(name: string): Promise<string | null> {
    await this.settle();
    return this.page.getByRole("listitem", { name }).locator("span").textContent();
  }

  /** The names of the rows that are on screen. */
  async rows(): Promise<string[]> {
    await this.settle();
    const names = await this.page.locator(".row-name").allTextContents();
    return names.map((name) => name.replace(/pid \d+/, "").replace(/(Pin|Unpin)?(Hide)?$/, ""));
  }

  chart(name: string): Locator {
    return this.page.getByRole("application", { name });
  }

  /** What a panel says that it shows. */
  async about(name: string): Promise<string | null> {
    await this.settle();
    return this.page.getByRole("region", { name }).locator("header small").textContent();
  }

  /** Moves in a chart by a key, and gives the lines of its tooltip. */
  async point(name: string, key: string): Promise<string[]> {
    await this.settle();
    await this.chart(name).press(key);
    return this.chart(name).getByRole("tooltip").locator("> *").allTextContents();
  }

  box = boxOf;

  async range() {
    await this.settle();
    const { start, end } = await this.page.locator(".ticks").evaluate((it) => ({ ...it.dataset }));
    return { start: Number(start), end: Number(end), length: Number(end) - Number(start) };
  }

  async canvas() {
    return boxOf(this.page.locator("canvas"));
  }

  async row(track: number) {
    const name = this.page.locator(`[data-track="${track}"]`);
    return { ...(await boxOf(name)), lanes: Number(await name.getAttribute("data-lanes")) };
  }

  /** The canvas's pixels along the line at `y` whose red, green and blue pass a test. */
  async pixels(y: number, passes: (channels: number[]) => boolean): Promise<Spot[]> {
    const { x: left, y: top } = await this.canvas();
    const bytes = await this.page.locator("canvas").evaluate(
      (canvas: HTMLCanvasElement, y) => {
        return [...(canvas.getContext("2d")?.getImageData(0, y, canvas.width, 1).data ?? [])];
      },
      (y - top) * PIXEL_RATIO,
    );
    return range(bytes.length / 4)
      .filter((x) => passes(bytes.slice(4 * x, 4 * x + 3)))
      .map((x) => ({ x: left + x / PIXEL_RATIO, y }));
  }

  /** The pixels along the line at `y` that have a state's colour. */
  async painted(state: string, y: number): Promise<Spot[]> {
    const colour = (await this.colourOf(state)).match(/\d+/g) ?? [];
    // A band of a state's own colour may round it.
    return this.pixels(y, (channels) =>
      channels.every((it, at) => Math.abs(it - Number(colour[at])) <= 1),
    );
  }

  colourOf(state: string): Promise<string> {
    const swatch = this.page.locator(".legend").getByTitle(state, { exact: true }).locator("i");
    return swatch.evaluate((it) => it.style.backgroundColor);
  }

  /** Where a state is painted in a lane, below its label. */
  async spots(state: string, track: number, lane = 0): Promise<Spot[]> {
    await this.settle();
    const { y: top, height, lanes } = await this.row(track);
    const y = Math.round(top + MARK_HEIGHT + ((height - PADDING) / lanes) * (lane + 1) - 3);
    return this.painted(state, y);
  }

  /** The middle of a state's pixels. */
  async find(state: string, track: number, lane = 0): Promise<Spot> {
    const spots = await this.spots(state, track, lane);
    const spot = spots[spots.length >> 1];
    if (!spot) throw new Error(`${state} is not painted in lane ${lane} of track ${track}`);
    return spot;
  }

  /** Where arrows cross the white gap under a track. */
  async arrowsUnder(track: number): Promise<Spot[]> {
    await this.settle();
    const row = await this.row(track);
    const dark = (channels: number[]) => Math.max(...channels) < 190;
    // Any one line may pass between the dashes of an arrow.
    const lines = [2, 3, 4, 5].map((above) => this.pixels(row.y + row.height - above, dark));
    return (await Promise.all(lines)).flat();
  }

  async click(spot: Spot | undefined): Promise<void> {
    if (!spot) throw new Error("there is nothing to click on");
    await this.page.mouse.click(spot.x, spot.y);
  }

  async drag(from: Spot, to: Spot): Promise<void> {
    await this.page.mouse.move(from.x, from.y);
    await this.page.mouse.down();
    await this.page.mouse.move(to.x, to.y, { steps: 4 });
    await this.page.mouse.up();
  }

  /** The details by their names, once their title is this one. */
  async facts(title: string): Promise<Record<string, string>> {
    await this.details.getByRole("heading", { level: 2, name: title, exact: true }).waitFor();
    const texts = (tag: string) => this.details.locator(tag).allTextContents();
    const [names, values] = [await texts("dt"), await texts("dd")];
    return Object.fromEntries(names.map((name, place) => [name, values[place] ?? ""]));
  }

  async table(name: string): Promise<string[][]> {
    const rows = this.page.getByRole("table", { name }).locator("tbody tr");
    await rows.first().waitFor();
    await this.settle();
    const more = this.page.getByRole("table", { name }).locator("+ .more:enabled");
    while (await more.evaluateAll((all) => all.map((it) => (it as HTMLElement).click()).length));
    return rows.evaluateAll((all) => all.map((row) => [...row.children].map((c) => c.textContent)));
  }
}

async function boxOf(locator: Locator) {
  const box = await locator.boundingBox();
  if (!box) throw new Error(`${locator} is not visible`);
  return box;
}

/**
 * Records once, and gives each test of the suite its own page, and a server unless that is exported. A test also fails on
 * an uncaught error, a breach of the security policy or a request to any other address.
 */
export function viewerOf(record: (folder: string) => string, flags: string[] = []): Viewer {
  const viewer = new Viewer();
  let [folder, trace, faults] = ["", "", [] as string[]];
  let browser: Browser | undefined;
  beforeAll(async () => {
    folder = mkdtempSync(join(tmpdir(), "weftline-web-"));
    trace = record(folder);
    browser = await launchChromium();
  });
  beforeEach(async () => {
    if (!browser) return;
    faults = [];
    const file = { url: pathToFileURL(trace).href, pid: undefined, stop: async () => {} };
    const { url } = (viewer.server = trace.endsWith(".html")
      ? file
      : await startViewer(WEFTLINE, trace, flags));
    const screen = { viewport: { width: 1400, height: 800 }, deviceScaleFactor: PIXEL_RATIO };
    const page = (viewer.page = await browser.newPage(screen));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Security Policy/.test(line.text()) && faults.push(line.text()));
    page.on(
      "request",
      (request) =>
        [url, "blob:", "data:"].some((own) => request.url().startsWith(own)) ||
        faults.push(request.url()),
    );
    await page.goto(url);
    await page.locator("body[data-ready=true]").waitFor();
  });
  afterEach(async () => {
    await viewer.server.stop();
    await viewer.page.close();
    expect(faults).toEqual([]);
  });
  afterAll(async () => {
    await browser?.close();
    rmSync(folder, { recursive: true, force: true });
  });
  return viewer;
}
