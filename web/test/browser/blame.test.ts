import { describe, expect, test } from "vitest";
import { compile, placeOf, record, WEFTLINE, WITH_SOURCES } from "./recording";
import { describeWith } from "./skip";
import { viewerOf } from "./viewer";

const sampled = (compiler: string) => (folder: string) => {
  process.env.XDG_CACHE_HOME = folder;
  return record(folder, [compile(folder, compiler, "fields.c")], ["--sample"]);
};

/** The figure in a column of the row that begins with a name, in tenths. */
const tenths = (rows: string[][], name: string, column: number) =>
  Math.round(parseFloat(rows.find((row) => row[0] === name)?.[column] ?? "0") / 10);

describeWith("clang")("a sampled program", () => {
  const viewer = viewerOf(sampled(`"${WEFTLINE}" cc clang`), WITH_SOURCES);
  const click = async (name: string) => {
    await viewer.page.getByRole("button", { name, exact: true }).click();
    await viewer.settle();
  };

  test("has a tree of variables, and a click marks one's lines by their samples", async () => {
    await viewer.go("tab=variables");
    await click("Fields of grid");
    await click("Fields of grid.cells");
    const rows = await viewer.table("Variables");
    const shares = ["grid", "grid.cells[].value", "grid.sum", "other"].map((it) =>
      tenths(rows, it, 4),
    );
    expect(shares).toEqual([8, 6, 2, 2]);
    expect(rows.find((row) => row[0] === "grid.sum")?.slice(1, 3)).toEqual(["double", "main"]);

    await click("grid.cells[].value");
    const source = viewer.page.getByRole("group", { name: "Marked source" });
    const marked = (text: string) =>
      source.locator(`[data-marked=true][data-line="${placeOf("fields.c", text).split(":")[1]}"]`);
    const write = marked(".value = slow");
    expect(await write.textContent()).toMatch(/^(5[6-9]|6[0-4]).*<img src=x/);
    expect(await marked("grid.sum = ").count()).toBe(0);
    const shade = (it: Element) => getComputedStyle(it).backgroundColor;
    expect(await write.evaluate(shade)).not.toBe(await marked("at < 3").evaluate(shade));
  });

  test("leads from a variable to its functions, and from a function to its variables", async () => {
    await viewer.go("tab=variables");
    await click("other");
    await click("Its functions");
    let rows = await viewer.table("Functions");
    expect([tenths(rows, "slow", 1), tenths(rows, "relax", 3)]).toEqual([2, 0]);
    await click("× Only the samples of other");
    rows = await viewer.table("Functions");
    expect([tenths(rows, "relax", 2), tenths(rows, "relax", 3)]).toEqual([10, 6]);
    expect(await viewer.chart("Sampled call paths").textContent()).toContain("relax");

    await click("relax");
    await click("Its variables");
    rows = await viewer.table("Variables");
    expect([tenths(rows, "grid", 4), tenths(rows, "other", 4)]).toEqual([6, 0]);
  });

  test("follows the range in view", async () => {
    await viewer.go("tab=variables&time=20000000-200000000");
    const rows = await viewer.table("Variables");
    expect([tenths(rows, "grid", 4), tenths(rows, "other", 4)]).toEqual([10, 0]);
  });
});

describe("a program that was built without weftline cc", () => {
  const viewer = viewerOf(sampled("cc"));

  test("has its code, and is told what to do", async () => {
    await viewer.go("tab=code");
    expect(tenths(await viewer.table("Functions"), "relax", 3)).toBe(6);
    await viewer.go("tab=variables");
    const panel = viewer.page.getByRole("region", { name: "Variables" });
    expect(await panel.textContent()).toContain("have their access but no blame");
  });
});
