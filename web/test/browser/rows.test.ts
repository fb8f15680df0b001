import { describe, expect, test } from "vitest";
import { LATENCY_US, ring } from "./ring";
import { viewerOf } from "./viewer";

describe("a ring", () => {
  const viewer = viewerOf((folder) => ring(folder));

  test("the keys alone select, pin and hide, and hidden rows leave the statistics", async () => {
    for (const key of ["j", "j", "j", "p"]) await viewer.press(key);
    await viewer.page.locator(".scroller").evaluate((it) => it.scrollBy(0, 9999));
    await expect.poll(() => viewer.rows()).toContain("Process 11");
    expect((await viewer.row(2)).y).toBe((await viewer.canvas()).y);
    expect(await viewer.spots("step", 2)).not.toEqual([]);
    for (const key of [".", "."]) await viewer.press(key);
    expect(await viewer.facts("solve")).toMatchObject({ On: "process 2", Start: "0 ns" });
    await viewer.press("x");
    expect(await viewer.rows()).not.toContain("Process 2");
    expect((await viewer.table("Profile")).find(([name]) => name === "solve")?.[1]).toBe("1,100");
    await viewer.page.getByLabel("Clear hidden rows").click();
    expect(await viewer.rows()).toContain("Process 2");
  });

  test("a nudged clock moves its states, and its arrows follow", async () => {
    await viewer.go("time=0-1000000");
    const { x, width } = await viewer.canvas();
    const where = async () => ({
      end: (await viewer.spots("solve", 2, 1)).findLast((it) => it.x < x + width / 2)?.x ?? NaN,
      arrow: (await viewer.arrowsUnder(1))[0]?.x ?? NaN,
    });
    const before = await where();
    await viewer.page.getByRole("button", { name: "Process 2" }).first().click();
    await viewer.page.getByLabel("Clock offset").fill(`${-4 * LATENCY_US}`);
    await viewer.press("Enter");
    const after = await where();
    expect((after.end - before.end) / width).toBeCloseTo(-0.2, 2);
    expect(before.arrow - after.arrow).toBeGreaterThan(0.05 * width);
    expect(await viewer.status("Nudges")).toBe("1 clock nudged; 1 arrow backwards in view");
    const first = (await viewer.spots("solve", 2, 1)).find((it) => it.x > x + 10);
    await viewer.click(first ?? { x: NaN, y: NaN });
    expect(await viewer.facts("solve")).toMatchObject({ Start: "0 ns" });
  });

  test("the overview strip chooses a range, and moves it", async () => {
    const { x, y, width } = await viewer.box(viewer.page.locator(".strip"));
    const at = (share: number) => ({ x: x + share * width, y: y + 9 });
    await viewer.drag(at(0.1), at(0.3));
    await viewer.drag(at(0.2), at(0.7));
    const { start, end } = await viewer.range();
    expect([start / 1e8, end / 1e8]).toEqual([expect.closeTo(0.6, 2), expect.closeTo(0.8, 2)]);
  });

  test("the address holds the view, and Back undoes a zoom", async () => {
    await viewer.go("time=0-2000000");
    await viewer.click(await viewer.find("solve", 1, 1));
    await viewer.facts("solve");
    await viewer.checkbox("repair").uncheck();
    for (const key of ["4", "f"]) await viewer.press(key);
    const [zoomed, facts] = [await viewer.range(), await viewer.facts("solve")];
    await expect.poll(() => viewer.page.url()).toMatch(/#time=.*selected=.*without=.*tab=flame/);
    await expect
      .poll(() => viewer.page.url())
      .toContain(`time=${Math.round(zoomed.start)}-${Math.round(zoomed.end)}`);
    await viewer.page.reload();
    expect(await viewer.facts("solve")).toEqual(facts);
    expect((await viewer.range()).start).toBe(Math.round(zoomed.start));
    expect(await viewer.checkbox("repair").isChecked()).toBe(false);
    await viewer.chart("Flame graph").waitFor();
    await viewer.page.goBack();
    await expect.poll(async () => (await viewer.range()).length).toBe(2e6);
  });

  test("an address that makes no sense gives the plain view", async () => {
    await viewer.go(
      `time=9-x&tab=constructor&lit={"track":99}&hidden=-&selected=span.99.1&nudges=0:x&histogram=[&messages=null&pinned=["t99",1]`,
    );
    expect((await viewer.range()).length).toBe(100e6);
    expect(await viewer.page.locator("[role=alert], .status-line li").count()).toBe(0);
  });

  test("the theme follows the system, and then the user, and there is help", async () => {
    const paper = async () => {
      await viewer.settle();
      return (
        (await viewer.pixels((await viewer.row(0)).y + 2, ([red = 0]) => red < 40)).length > 1000
      );
    };
    expect(await paper()).toBe(false);
    await viewer.page.emulateMedia({ colorScheme: "dark" });
    await expect.poll(paper).toBe(true);
    await viewer.press("t");
    await viewer.page.reload();
    expect(await paper()).toBe(false);
    await viewer.press("?");
    expect(await viewer.page.getByRole("dialog").textContent()).toContain("Pin it to the top");
    await viewer.press("Escape");
    await viewer.page.getByRole("dialog").waitFor({ state: "detached" });
  });

  test("the timeline works in a window of its own", async () => {
    const [popup] = await Promise.all([
      viewer.page.waitForEvent("popup"),
      viewer.page.getByLabel("Pop out: Timeline").click(),
    ]);
    await viewer.page.evaluate(() => (location.hash = "time=0-1000000"));
    await popup.locator('.ticks[data-end="1000000"]').waitFor();
    await popup.locator("canvas[aria-busy=false]").click({ position: { x: 30, y: 33 } });
    expect(await viewer.facts("solve")).toMatchObject({ On: "process 0" });
    await viewer.page.getByLabel("Put back: Timeline").click();
    expect(await viewer.spots("solve", 0, 1)).not.toEqual([]);
  });
});

describe("three thousand processes", () => {
  const viewer = viewerOf((folder) => ring(folder, 3000, 2));

  test("scroll with few rows in the page, fold, and zoom in the matrix", async () => {
    await viewer.page.locator(".scroller").evaluate((it) => it.scrollBy(0, 1e7));
    await expect.poll(() => viewer.rows()).toContain("Process 2999");
    expect((await viewer.rows()).length).toBeLessThan(20);
    expect(await viewer.spots("solve", 2999, 1)).not.toEqual([]);
    await viewer.page.getByRole("button", { name: "Fold all" }).click();
    await viewer.settle();
    expect(await viewer.page.locator("[data-track]").count()).toBe(0);
    await viewer.press("5");
    expect(await viewer.point("Communication matrix", "Home")).toEqual([
      "Process 0–46 → process 0–46",
      "92 messages, 8,832 B (8.6 KiB)",
    ]);
    await viewer.press("Enter");
    expect((await viewer.point("Communication matrix", "Home"))[0]).toBe("Process 0 → process 1");
  });
});
