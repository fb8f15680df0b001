import { expect, test } from "vitest";
import { compile, record } from "./recording";
import { PIXEL_RATIO, viewerOf } from "./viewer";

const viewer = viewerOf((folder) => record(folder, [compile(folder, "cc", "threads.c", true)]));

/** The point at a fraction of the canvas's width. */
async function across(fraction: number, down = 200) {
  const { x, y, width } = await viewer.canvas();
  return { x: x + width * fraction, y: y + down };
}

async function press(...keys: string[]) {
  for (const key of keys) await viewer.page.keyboard.press(key);
  return viewer.range();
}

const names = () => viewer.page.locator(".row-name .thread").allTextContents();

test("the wheel zooms around the pointer, and pans sideways", async () => {
  const whole = await viewer.range();
  const { x, y } = await across(0.25);
  await viewer.page.mouse.move(x, y);
  await viewer.page.mouse.wheel(0, -720);
  await expect.poll(async () => (await viewer.range()).length).toBeLessThan(whole.length / 2);
  const near = await viewer.range();
  expect((near.start + near.length / 4) / whole.length).toBeCloseTo(0.25, 2);

  await viewer.page.mouse.wheel(200, 0);
  await expect.poll(async () => (await viewer.range()).start).toBeGreaterThan(near.start);
  expect((await viewer.range()).length).toBeCloseTo(near.length);
});

test("a drag moves the picture with the pointer, and selects nothing", async () => {
  const before = await press("w", "w");
  await viewer.drag(await across(0.75), await across(0.5));
  expect(((await viewer.range()).start - before.start) / before.length).toBeCloseTo(0.25, 2);
  expect(await viewer.details.getByRole("heading").textContent()).toBe("Details");
});

test("a drag along the axis zooms to what it covers", async () => {
  const whole = await viewer.range();
  await viewer.drag(await across(0.6, -10), await across(0.2, -10));
  const { start, end } = await viewer.range();
  expect(start / whole.length).toBeCloseTo(0.2, 2);
  expect(end / whole.length).toBeCloseTo(0.6, 2);
});

test("keys zoom, pan and return to the whole run", async () => {
  const whole = await viewer.range();
  const near = await press("w", "+");
  expect(whole.length / near.length).toBeCloseTo(2.25);
  expect(((await press("d")).start - near.start) / near.length).toBeCloseTo(0.15);
  expect((await press("ArrowLeft")).start).toBeCloseTo(near.start);
  expect(whole.length / (await press("s")).length).toBeCloseTo(1.5);
  expect(await press("0")).toEqual(whole);
});

test("typing in the legend's search does not move the view", async () => {
  const whole = await viewer.range();
  await viewer.page.getByLabel("Find a state").pressSequentially("wor");
  expect(await viewer.page.locator(".legend label .state-name").allTextContents()).toEqual([
    "work",
  ]);
  expect(await viewer.range()).toEqual(whole);
});

test("rows scroll by key and wheel, and only those on screen exist", async () => {
  expect(await names()).toContain("worker 0");
  expect(await names()).not.toContain("worker 39");
  await press("PageDown");
  await expect.poll(names).not.toContain("worker 0");

  await viewer.page.mouse.move(50, 300);
  await viewer.page.mouse.wheel(0, 10_000);
  await expect.poll(names).toContain("worker 39");
  await viewer.click(await viewer.find("work", 40));
  expect(await viewer.facts("work")).toMatchObject({ On: "worker 39" });
});

test("spans shorter than a pixel show as a mix, and come apart on zooming in", async () => {
  await viewer.checkbox("Arrows").uncheck();
  const tooltip = () => viewer.page.getByRole("tooltip").textContent();
  // A tick that the scheduler interrupted is a bar of its own.
  let tick = await viewer.find("tick", 0, 1);
  for (tick of await viewer.spots("tick", 0, 1)) {
    await viewer.page.mouse.move(tick.x, tick.y);
    if ((await tooltip())?.includes("Shorter than a pixel")) break;
  }
  expect(await tooltip()).toMatch(/^tick.*%, longest .*Shorter than a pixel/);
  await viewer.click(tick);
  await viewer.facts("tick");
  await press("f");
  const { x, width } = await viewer.canvas();
  const painted = (await viewer.spots("tick", 0, 1)).map((spot) => (spot.x - x) / width);
  const inside = painted.filter((at) => at > 0.25 && at < 0.75);
  expect(inside.length / PIXEL_RATIO / width).toBeCloseTo(0.5, 2);
  await viewer.page.mouse.move(x + width / 2, tick.y);
  await expect.poll(tooltip).toMatch(/^tick\d.* .?s$/);
});

test("coarser tiles stay on screen while finer ones are on their way", async () => {
  const { y } = await viewer.find("solve", 0);
  await viewer.page.route("**/api/packed-tiles?*", () => undefined);
  await viewer.drag(await across(0.1, -10), await across(0.12, -10));
  const { width } = await viewer.canvas();
  await expect
    .poll(async () => (await viewer.painted("solve", y)).length)
    .toBe(width * PIXEL_RATIO);
  expect(await viewer.page.locator("canvas").getAttribute("aria-busy")).toBe("true");
});
