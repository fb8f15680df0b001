import { expect, test } from "vitest";
import { compile, placeOf, record } from "./recording";
import { viewerOf } from "./viewer";

const MARKUP = `<img src=x onerror="document.title='run'"><b>&amp;</b>`;

const viewer = viewerOf((folder) => record(folder, [compile(folder, "cc", "threads.c", true)]));

test("a span shows its place in the source and its arguments, until Escape", async () => {
  await viewer.click(await viewer.find("solve", 0));
  expect(await viewer.facts("solve")).toMatchObject({
    "Call site": expect.stringContaining(placeOf("threads.c", '"solve"')),
    seed: "18446744073709551615",
  });
  await viewer.page.keyboard.press("Escape");
  expect(await viewer.facts("Details")).not.toHaveProperty("seed");
});

test("an instant shows its arguments", async () => {
  const [mark] = await viewer.painted("checkpoint", (await viewer.row(0)).y + 3);
  await viewer.click(mark);
  expect(await viewer.facts("checkpoint")).toMatchObject({ residual: "0.125" });
});

test("the program's own link is an arrow that the legend hides", async () => {
  const crossings = await viewer.arrowsUnder(0);
  await viewer.checkbox("Arrows").uncheck();
  expect(await viewer.arrowsUnder(0)).toEqual([]);
  await viewer.checkbox("Arrows").check();
  await viewer.settle();
  await viewer.click(crossings[0]);
  expect(await viewer.facts("hand over")).toMatchObject({ Id: "77", Size: "4,096 B (4 KiB)" });
  await viewer.details.getByRole("heading", { name: "To worker 0" }).waitFor();
});

test("the legend keeps the user's colour, and hides and shows states", async () => {
  expect(await viewer.colourOf("solve")).toBe("rgb(18, 171, 52)");
  const painted = async () => ({
    solve: (await viewer.spots("solve", 0)).length > 0,
    tick: (await viewer.spots("tick", 0, 1)).length > 0,
    join: (await viewer.spots("join", 0)).length > 0,
  });
  await viewer.checkbox("solve").uncheck();
  expect(await painted()).toEqual({ solve: false, tick: true, join: true });
  await viewer.checkbox("solve").check();
  await viewer.checkbox("tick").uncheck();
  await viewer.checkbox("Waiting").uncheck();
  expect(await painted()).toEqual({ solve: true, tick: false, join: false });
});

test("the profile counts every call, and sorts both ways", async () => {
  const sortBy = async (name: string) => {
    await viewer.page.getByRole("table", { name: "Profile" }).getByRole("button", { name }).click();
    return viewer.table("Profile");
  };
  const calls = (await sortBy("Calls")).map(([name, calls]) => `${name} ${calls}`);
  expect(calls.slice(0, 2)).toEqual(["tick 50,000", `work ${(40 * 41) / 2}`]);
  expect((await sortBy("Calls")).at(-1)?.[0]).toBe("tick");
  const names = (await sortBy("State")).map(([name]) => name);
  expect(names).toEqual([MARKUP, "join", "pthread_join", "solve", "tick", "work"]);
});

test("a single process lists idle time by thread, and the legend only what occurs", async () => {
  const rows = await viewer.table("Idle time");
  expect(rows.filter(([, idle]) => idle !== "0 ns").map(([name]) => name)).toEqual(["<i>main</i>"]);
  expect(rows.slice(9, 13).map(([name]) => name)).toEqual([8, 9, 10, 11].map((n) => `worker ${n}`));
  const legend = await viewer.page.locator(".legend label .state-name").allTextContents();
  const names = [MARKUP, "checkpoint", "join", "pthread_join", "solve", "tick", "work"];
  expect(legend.toSorted()).toEqual(names);
});

test("names that hold HTML stay text", async () => {
  const spot = await viewer.find(MARKUP, 0, 1);
  await viewer.click(spot);
  expect(await viewer.facts(MARKUP)).toMatchObject({ On: "<i>main</i>" });
  expect(await viewer.page.getByRole("tooltip").textContent()).toContain(MARKUP);
  expect(await viewer.page.locator("img[src=x], b").count()).toBe(0);
  await viewer.click(await viewer.find("solve", 0));
  expect(await viewer.facts("solve")).toMatchObject({ "<u>note</u>": MARKUP });
  expect(await viewer.page.title()).toBe("run.weft – Weftline");
});
