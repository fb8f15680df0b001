import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { viewerOf } from "./viewer";

const root = join(import.meta.dirname, "../../..");
const fixture = (name: string) => () => join(root, "crates/cli/tests/places/fixtures", name);

describe("an X10 stencil on three places", () => {
  const viewer = viewerOf(fixture("heat.weft"), ["--source-root", join(root, "examples/x10")]);
  /** Clicks the mark that is greatest in some way, off its middle, where a move crosses a band. */
  const choose = async (marks: string, measure: "width" | "height") => {
    await viewer.settle();
    const boxes = await viewer.page
      .locator(marks)
      .evaluateAll((all) => all.map((it) => it.getBoundingClientRect().toJSON() as DOMRect));
    const [box] = boxes.sort((a, b) => b[measure] - a[measure]);
    await viewer.click(box && { x: box.x + box.width * 0.3, y: box.y + box.height * 0.3 });
    await viewer.details.getByRole("heading", { level: 3 }).waitFor();
  };
  const fact = (name: string) =>
    viewer.details.locator(`.fact:has(dt:text-is("${name}")) dd`).first();

  test("has a band a place, and a move for each copy", async () => {
    await viewer.settle();
    const chart = viewer.chart("Activities");
    expect(await chart.getByText(/^Place \d$/).allTextContents()).toHaveLength(3);
    expect(await chart.locator(".count").textContent()).toBe(`${1 + 12 * 3 * 3} activities`);
    // In each step, 6 activities are sent off, and 4 rows are fetched.
    expect(await chart.locator("line.move").count()).toBe(12 * (6 + 4 * 2));
    expect(await chart.locator(".volume").allTextContents()).toContain("3.8 MiB");
  });

  test("tells of a finish what it awaited, and leads to its straggler and back", async () => {
    await viewer.go("layout=rows");
    await choose("line.blocked", "width");
    expect(await fact("Awaited").textContent()).toMatch(/^3 activities$/);
    const line = await fact("Line").textContent();
    expect(await viewer.details.locator("[aria-current=true]").textContent()).toContain("finish");
    await fact("Straggler").getByRole("button").click();
    await viewer.details.getByRole("heading", { name: `of async ${line}` }).waitFor();
    expect(await fact("Class").textContent()).toBe("Heat");
    expect(await fact("Created").textContent()).toContain(`on place 0, by ${line}`);
    expect(await fact("Finish").textContent()).toBe(`finish ${line} of 0-0`);
  });

  test("has a row an activity under the curve, and names the variable of a move", async () => {
    await viewer.go("layout=rows");
    const chart = viewer.chart("Activities");
    expect(await chart.locator(".row").count()).toBe(109);
    expect(await chart.locator(".row").first().textContent()).toMatch(/^0-0 main Heat/);
    expect(await chart.locator(".curve").count()).toBe(1);
    await viewer.go("layout=bands");
    await choose('line.move:not([stroke-width^="1"])', "height");
    expect((await viewer.table("Copied"))[0]).toEqual(["this", "3.8 MiB"]);
    await expect.poll(() => viewer.page.url()).toMatch(/selected=activity\.\d+\.\d+/);
    await viewer.page.reload();
    expect((await viewer.table("Copied"))[0]).toEqual(["this", "3.8 MiB"]);
  });
});

describe("a Chapel program", () => {
  const viewer = viewerOf(fixture("chapel.weft"));

  test("has locales, and says what its runtime does not tell", async () => {
    await viewer.go("selected=activity.2");
    expect(await viewer.chart("Activities").getByText("Locale 1").count()).toBe(1);
    expect(await viewer.facts("0-0 of main")).toMatchObject({
      Finish: "Unknown",
      Blocked: "Unknown",
    });
  });
});
