import { execSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { MARK_HEIGHT } from "../../src/timeline/layout";
import { exported, record } from "./recording";
import { viewerOf } from "./viewer";

const LOCK = "pthread_mutex_lock";
const SOURCE = join(import.meta.dirname, "../../../crates/cli/tests/programs/threads/phases.c");
/** What the function `update` is called here. */
const MARKUP = "<b>update";

function recorded(folder: string): string {
  const name = `static void update(void) __asm__("\\"${MARKUP}\\"");\n`;
  writeFileSync(join(folder, "phases.c"), name + readFileSync(SOURCE, "utf8"));
  execSync("cc -pthread phases.c -o phases", { cwd: folder });
  return record(folder, ["env", "-C", folder, "./phases"], ["--sample"]);
}

describe.each([
  ["served", recorded],
  ["exported", (folder: string) => exported(recorded(folder))],
])("a program that computes and waits for a lock, %s", (_, make) => {
  const viewer = viewerOf(make);
  const tooltip = () => viewer.page.getByRole("tooltip");
  /** Points at a track's first lane. */
  const hover = async (track: number, x: number) => {
    await viewer.settle();
    await viewer.page.mouse.move(x, (await viewer.row(track)).y + MARK_HEIGHT + 8);
  };
  /** In the main thread's computing before the lock, and in the holder's just after that. */
  const places = async () => {
    const [left, first] = [(await viewer.canvas()).x, (await viewer.spots(LOCK, 0))[0]?.x ?? 0];
    return { before: (left + first) / 2, during: first + 60 };
  };

  test("names the function in each blank stretch, at any zoom, as text", async () => {
    const { before, during } = await places();
    await hover(0, before);
    await expect.poll(() => tooltip().textContent()).toMatch(/^prepare.*Sampled, not measured/);
    await hover(1, during);
    await expect.poll(() => tooltip().textContent()).toContain(MARKUP);
    expect(await tooltip().locator("b").count()).toBe(0);
    await hover(0, during);
    await expect.poll(() => tooltip().textContent()).toMatch(new RegExp(`^${LOCK}`));

    await hover(0, before);
    const whole = (await viewer.range()).length;
    await viewer.page.mouse.wheel(0, -900);
    await expect.poll(async () => (await viewer.range()).length).toBeLessThan(whole / 20);
    const tooltips = [];
    // On a busy machine, the thread has had no processor at some of these.
    for (let step = 0; step < 10; step++) {
      await hover(0, (await viewer.canvas()).x + 50 + 80 * step);
      tooltips.push(...(await tooltip().allTextContents()));
    }
    expect(tooltips.join()).toContain("prepare");
  });

  test("paints the functions until the legend hides them", async () => {
    const y = (await viewer.row(0)).y + MARK_HEIGHT + 6;
    const blank = async () => {
      await viewer.settle();
      return (await viewer.pixels(y, (it) => `${it}` === `${[0xdd, 0xe6, 0xf1]}`)).length;
    };
    const withFunctions = await blank();
    await viewer.checkbox("Sampled functions").uncheck();
    expect((await blank()) - withFunctions).toBeGreaterThan(100);
    await hover(0, (await places()).before);
    expect(await tooltip().count()).toBe(0);
  });

  test("has an arrow from the waker, and the wait's object and call path", async () => {
    const spots = await viewer.spots(LOCK, 0);
    const end = spots.at(-1)?.x ?? 0;
    expect((await viewer.arrowsUnder(0)).some(({ x }) => Math.abs(x - end) < 12)).toBe(true);
    await viewer.click(spots[spots.length >> 1]);
    expect((await viewer.facts(LOCK)).object).toBe("table_lock");
    expect(await viewer.details.locator(".wait").textContent()).toMatch(/to release the lock$/);
    const path = viewer.details.getByRole("list", { name: "Call path" }).locator("span");
    expect((await path.allTextContents()).slice(0, 2)).toEqual(["take", "main"]);
  });

  test("has wall-clock time in the flame graph, with the wait under its caller", async () => {
    await viewer.go("tab=flame");
    const chart = viewer.chart("Flame graph");
    expect(await chart.textContent()).not.toContain("prepare");
    await viewer.page.getByRole("button", { name: "Wall-clock time" }).click();
    await expect.poll(() => viewer.about("Flame graph")).toMatch(/% has no stack/);
    const box = (name: string) =>
      viewer.box(
        chart
          .locator("g", { has: viewer.page.getByText(name, { exact: true }) })
          .last()
          .locator("rect"),
      );
    const [take, lock] = [await box("take"), await box(LOCK)];
    expect([lock.x, lock.width, lock.y - take.y]).toEqual([take.x, take.width, take.height + 1]);
    // Each computes for 200 ms.
    expect((await box("prepare")).width / (await box(MARKUP)).width).toBeCloseTo(1, 0);
  });
});
