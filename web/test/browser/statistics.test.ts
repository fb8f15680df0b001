import { readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { exported } from "./recording";
import { MARKUP, ODD, PROCESSES, ring, STEPS } from "./ring";
import { viewerOf } from "./viewer";

describe.each([
  ["served", ring],
  ["exported", (folder: string) => exported(ring(folder))],
])("a ring, %s", (_, make) => {
  const viewer = viewerOf((folder) => make(folder));
  /** From within step 20 to within step 40, after the solving and before the message. */
  const PART = "time=20550000-40550000";
  const calls = async () =>
    Object.fromEntries((await viewer.table("Profile")).map((row) => [row[0], row.slice(1, 5)]));

  test("the profile is that of the view, and of a measured range where there is one", async () => {
    await viewer.go(PART);
    expect((await calls()).solve).toEqual([`${20 * PROCESSES}`, "490 µs", "107 ms", "82.8 ms"]);
    await viewer.press("m");
    const { x, y, width } = await viewer.canvas();
    await viewer.drag({ x: x + width / 4, y: y + 50 }, { x: x + width / 2, y: y + 50 });
    expect(await viewer.status("Ruler")).toMatch(/^Measured (4\.9\d|5\.0\d) ms/);
    expect((await calls()).solve?.[0]).toBe(`${5 * PROCESSES}`);
    expect((await viewer.range()).length).toBe(20e6);
  });

  test("a figure of the profile leads to its span", async () => {
    await viewer.page
      .getByRole("row", { name: "repair" })
      .getByRole("button", { name: "250 µs" })
      .click();
    expect(await viewer.status("Lights")).toMatch(`${STEPS} lit: repair`);
    await viewer.page
      .getByRole("table", { name: "Lit events" })
      .getByRole("button")
      .first()
      .click();
    expect(await viewer.facts("repair")).toMatchObject({
      On: `process ${ODD}`,
      Start: "700.000 µs",
    });
    expect(await viewer.spots("repair", ODD, 1)).not.toEqual([]);
  });

  test("a bin of the histogram lights its spans, and no others", async () => {
    await viewer.go("time=0-10000000");
    await viewer.page.getByRole("button", { name: "solve" }).click();
    await viewer.page.getByLabel("Bins").selectOption("10");
    await viewer.page.getByRole("button", { name: "Linear" }).click();
    expect(await viewer.point("Histogram", "End")).toEqual([
      "481 µs to 490 µs",
      `${PROCESSES}, or 10%`,
    ]);
    await viewer.press("Enter");
    expect(await viewer.status("Lights")).toMatch(`${PROCESSES} lit: solve`);
    const { x, width } = await viewer.canvas();
    const lit = (await viewer.spots("solve", 0, 1)).map((spot) => (spot.x - x) / width);
    expect([lit[0], lit.at(-1)]).toEqual([expect.closeTo(0.9, 2), expect.closeTo(0.949, 2)]);
  });

  test("the histogram zooms, and has its tails", async () => {
    await viewer.go(`tab=histogram&histogram={"state":"solve"}`);
    await viewer.page.getByRole("button", { name: "Bottom 5%" }).click();
    expect(await viewer.status("Lights")).toBe(`${(PROCESSES * STEPS) / 10} lit: solve of 400 µs`);
    const { x, y, width } = await viewer.box(viewer.chart("Histogram"));
    await viewer.drag({ x: x + width / 2, y: y + 40 }, { x: x + width - 5, y: y + 40 });
    expect(await viewer.about("Histogram")).toBe(`whole run · ${(PROCESSES * STEPS) / 2} spans`);
    await viewer.page
      .getByRole("region", { name: "Histogram" })
      .getByRole("button", { name: "Zoom out" })
      .click();
    expect(await viewer.about("Histogram")).toBe("whole run · 1,200 spans");
  });

  test("the filter of messages holds in the histogram, the matrix and the arrows", async () => {
    await viewer.go(`${PART}&tab=histogram&histogram={"measure":"size"}`);
    const arrows = async () =>
      new Set((await viewer.arrowsUnder(1)).map(({ x }) => Math.round((20 * (x - left)) / width)))
        .size;
    const { x: left, width } = await viewer.canvas();
    expect(await arrows()).toBe(20);
    await viewer.page.getByText("Filter messages").click();
    await viewer.page.getByLabel("Tag").fill("1");
    await viewer.page.getByLabel("At least").selectOption("256 B");
    expect(await viewer.point("Histogram", "Home")).toEqual(["512 B", `${5 * PROCESSES}, or 100%`]);
    expect(await arrows()).toBe(5);
    await viewer.press("5");
    expect(await viewer.point("Communication matrix", "End")).toEqual([
      "Process 11 → process 0",
      "5 messages, 2,560 B (2.5 KiB)",
    ]);
    await viewer.press("Enter");
    expect((await viewer.table("Lit events"))[0]).toEqual(["process 11 → process 0", "50.0 µs"]);
    expect(await viewer.status("Lights")).toMatch(/^5 lit/);
  });

  test("the mountain range counts threads, under a counter", async () => {
    await viewer.go("time=50700000-50900000&tab=mountain");
    await viewer.page.getByLabel("Counter", { exact: true }).selectOption("power");
    expect((await viewer.point("Threads in each state over time", "Home")).slice(1)).toEqual([
      `step: ${PROCESSES - 1}`,
      "repair: 1",
      "power: 50",
    ]);
  });

  test("the flame graph has the paths of the range, less the hidden states", async () => {
    await viewer.go(`${PART}&tab=flame`);
    expect(await viewer.point("Flame graph", "End")).toEqual([
      MARKUP,
      "In all 24.0 ms, or 10%",
      "Itself 24.0 ms, or 10%",
      "240 calls",
    ]);
    expect((await viewer.point("Flame graph", "ArrowUp")).slice(0, 2)).toEqual([
      "solve",
      "In all 107 ms, or 45%",
    ]);
    await viewer.checkbox("solve").uncheck();
    const names = await viewer.chart("Flame graph").locator("text").allTextContents();
    await expect
      .poll(() => viewer.chart("Flame graph").locator("text").allTextContents())
      .not.toContain("solve");
    expect(names).toContain("step");
  });

  test("a search steps through its matches in the order of time, and round the end", async () => {
    await viewer.press("/");
    await viewer.page.keyboard.type("REPA");
    expect(await viewer.status("Lights")).toMatch(`${STEPS} lit`);
    const start = async (...keys: string[]) => {
      for (const key of keys) await viewer.press(key);
      return (await viewer.facts("repair")).Start;
    };
    expect(await start("Enter", "Enter")).toMatch(/^1\.700.000 ms/);
    expect(await start("Shift+Enter", "Shift+Enter")).toMatch(/^99\.700.000 ms/);
  });

  test("steps that are asked for before the last one's reply all count", async () => {
    await viewer.page.route("**/api/step?*", (route) => setTimeout(() => route.continue(), 200));
    await viewer.press("/");
    await viewer.page.keyboard.type("REPA");
    for (const key of ["Enter", "Enter", "Enter"]) await viewer.page.keyboard.press(key);
    await viewer.settle();
    expect((await viewer.facts("repair")).Start).toMatch(/^2\.700.000 ms/);
  });

  test("alike processes fold into one row, and the odd one says why", async () => {
    await viewer.page.getByRole("button", { name: "Fold alike" }).click();
    expect(await viewer.rows()).toEqual(["11 alike0-6,8-11", `Process ${ODD}odd: +25% in repair`]);
    const { x, y, width } = await viewer.canvas();
    await viewer.page.mouse.move(x + width / 2, y + 20);
    await viewer.page.getByRole("tooltip").getByText("Click to unfold").waitFor();
    await viewer.click({ x: x + width / 2, y: y + 20 });
    expect((await viewer.rows()).slice(1, 4)).toEqual(["Process 0", "power", "Process 1"]);
  });

  test("a counter has a row", async () => {
    const [row, { x, width }] = [
      await viewer.box(viewer.page.locator("[data-key=c0]")),
      await viewer.canvas(),
    ];
    await viewer.page.mouse.move(x + 0.425 * width, row.y + 20);
    await expect.poll(() => viewer.page.getByRole("tooltip").textContent()).toBe("power42");
    await viewer.checkbox("power").uncheck();
    expect(await viewer.rows()).not.toContain("power");
  });

  test("a name that holds HTML stays text in every panel, and in saved pictures", async () => {
    for (const key of ["2", "3", "4", "5"]) await viewer.press(key);
    await viewer.go(
      `time=0-400000&tab=flame&lit=${encodeURIComponent(JSON.stringify({ state: MARKUP }))}`,
    );
    expect(await viewer.status("Lights")).toContain(MARKUP);
    for (const panel of ["Timeline", "Flame graph"]) {
      const save = async (name: string) => {
        const button = viewer.page
          .getByRole("region", { name: panel })
          .getByRole("button", { name });
        const [download] = await Promise.all([
          viewer.page.waitForEvent("download"),
          button.click(),
        ]);
        return readFileSync(await download.path());
      };
      const texts = await viewer.page.evaluate(
        (svg) => {
          const picture = new DOMParser().parseFromString(svg, "image/svg+xml");
          return [...picture.querySelectorAll("text, img, parsererror")].map(
            (it) => `${it.tagName} ${it.textContent}`,
          );
        },
        (await save("SVG")).toString(),
      );
      expect(texts.filter((text) => !text.startsWith("text "))).toEqual([]);
      expect(texts).toEqual(
        expect.arrayContaining(["text solve", expect.stringContaining("text </script><img")]),
      );
      const png = await save("PNG");
      expect([png.toString("latin1", 1, 4), png.readUInt32BE(16) > 2000]).toEqual(["PNG", true]);
    }
    expect(await viewer.page.locator("img[src=x], b").count()).toBe(0);
    expect(await viewer.page.title()).toBe("ring.json – Weftline");
  });

  test("a panel in its own window follows the view, and leads back to it", async () => {
    await viewer.press("2");
    const [popup] = await Promise.all([
      viewer.page.waitForEvent("popup"),
      viewer.page.getByLabel("Pop out: Histogram").click(),
    ]);
    await viewer.go(`${PART}&tab=histogram&histogram={"state":"solve"}`);
    await popup.getByText(`the 20.0 ms in view · ${20 * PROCESSES} spans`).waitFor();
    await popup.getByRole("application").waitFor();
    await popup.getByRole("button", { name: "Top 1%" }).click();
    expect(await viewer.status("Lights")).toMatch(`${2 * PROCESSES} lit: solve of 490 µs`);
    await popup.keyboard.press("0");
    expect((await viewer.range()).length).toBe(100e6);
    await popup.close({ runBeforeUnload: true });
    await viewer.chart("Histogram").waitFor();
  });
});

describe("a page of more events than it may hold", () => {
  const viewer = viewerOf((folder) =>
    exported(ring(folder, PROCESSES, 1000), ["--max-events", "9000"]),
  );

  test("says that it is coarse, and keeps the mix and the totals", async () => {
    expect(await viewer.page.getByRole("status").textContent()).toContain("coarser picture");
    expect((await viewer.spots("step", 0)).length).toBeGreaterThan(1000);
    await viewer.go("time=0-1000000000&hidden=1-11");
    expect((await viewer.table("Profile")).find(([name]) => name === "solve")?.slice(1, 4)).toEqual(
      ["1,000", "490 µs", "445 ms"],
    );
    await viewer.go(`tab=histogram&histogram={"state":"repair"}`);
    expect(await viewer.about("Histogram")).toBe("whole run, unfiltered · 1,000 spans");
  });
});

describe("a page of a part", () => {
  const viewer = viewerOf((folder) =>
    exported(ring(folder), ["--start", "10ms", "--end", "30ms", "--processes", "6-7"]),
  );

  test("has only that", async () => {
    expect(await viewer.range()).toMatchObject({ start: 10e6, end: 30e6 });
    expect(await viewer.rows()).toEqual(["Process 6", "Process 7"]);
    expect((await viewer.table("Profile")).find(([name]) => name === "repair")?.[1]).toBe("20");
  });
});
