import { describe, expect, test } from "vitest";
import { compile, exported, record } from "./recording";
import { viewerOf } from "./viewer";

const CHART = "Knobs and objective over time";

describe.each(["served", "exported"])("a program that tunes itself, %s", (way) => {
  const viewer = viewerOf((folder) => {
    const trace = record(folder, [compile(folder, "cc", "tuned.c", true)]);
    return way === "served" ? trace : exported(trace);
  });

  test("plots each knob and the objective, from the first values to the best", async () => {
    await viewer.go("tab=tuning");
    expect(await viewer.about("Tuning")).toMatch(
      /gained \d+\.\d% ± \d+\.\d% in all, a gain of 4.25 ×/,
    );
    expect(await viewer.chart(CHART).locator(".band").allTextContents()).toEqual([
      "Objective417",
      "block116",
      "methodplain<b>tiled<…",
    ]);
    const last = await viewer.point(CHART, "End");
    expect(last.slice(1)).toEqual(["Objective: 4", "block: 4", "method: <b>tiled</b>"]);
  });

  test("goes to another session, which the address keeps", async () => {
    await viewer.go("tab=tuning");
    const choice = viewer.page.getByRole("combobox", { name: "Session" });
    expect(await choice.locator("option").allTextContents()).toEqual(["<i>blocks</i>", "valve"]);
    await choice.selectOption("valve");
    await expect.poll(() => viewer.page.url()).toContain("tuning=1");
    await viewer.page.reload();
    expect((await viewer.point(CHART, "End")).slice(1)).toEqual(["Objective: 50", "opening: 2.5"]);
  });
});
