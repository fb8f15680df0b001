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
  /** The tooltips at some places in a track's first lane. At any one, it may have had no processor. */
  const sweep = async (track: number, from: number, to: number) => {
    await viewer.settle();
    const [y, found] = [(await viewer.row(track)).y + MARK_HEIGHT + 8, [] as string[]];
    for (let step = 1; step < 16; step++) {
      await viewer.page.mouse.move(from + ((to - from) * step) / 16, y);
      await viewer.settle();
      found.push(...(await tooltip().allTextContents()));
    }
    return found;
  };
  /** Where the main thread begins, and where its wait for the lock begins and ends. */
  const places = async () => {
    const [{ x: left }, spots] = [await viewer.canvas(), await viewer.spots(LOCK, 0)];
    return { left, locked: spots[0]?.x ?? 0, freed: spots.at(-1)?.x ?? 0 };
  };
  const sampled = (name: string) =>
    expect.stringMatching(new RegExp(`^${name}.*Sampled, not measured`));

  test("names the function in each blank stretch, at any zoom, as text", async () => {
    const { left, locked, freed } = await places();
    expect(await sweep(1, locked, freed)).toContainEqual(sampled(MARKUP));
    expect(await sweep(0, locked, freed)).not.toContainEqual(sampled(""));
    expect(await sweep(0, left, locked)).toContainEqual(sampled("prepare"));

    const [whole, { width }] = [(await viewer.range()).length, await viewer.canvas()];
    const end = Math.round((whole * (locked - left)) / width);
    await viewer.go(`time=${end - 60_000_000}-${end}`);
    expect(await sweep(0, left, left + width)).toContainEqual(sampled("prepare"));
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
    const { left, locked } = await places();
    expect(await sweep(0, left, locked)).not.toContainEqual(sampled(""));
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
