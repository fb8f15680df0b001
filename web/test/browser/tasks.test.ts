import { describe, expect, test, vi } from "vitest";
import { compile, exported, placeOf, record } from "./recording";
import { type Viewer, viewerOf } from "./viewer";

const LEAVES = 300;
const STEP_MS = 30;

const recorded = (chained: boolean, flags: string[] = [], way = "served") =>
  viewerOf((folder) => {
    vi.stubEnv("OMP_NUM_THREADS", "7").stubEnv("SLURM_JOB_ID", "4711");
    const trace = record(folder, [compile(folder, "cc", "tasks.c", true), `${+chained}`], flags);
    return way === "served" ? trace : exported(trace);
  });

const rowOf = (viewer: Viewer, thread: string) =>
  viewer.page.locator(".row-name[data-track]", { hasText: thread });

async function trackOf(viewer: Viewer, thread: string): Promise<number> {
  return Number(await rowOf(viewer, thread).getAttribute("data-track"));
}

async function choose(viewer: Viewer, state: string, thread: string, lane = 0) {
  await viewer.click(await viewer.find(state, await trackOf(viewer, thread), lane));
  return viewer.facts(state);
}

async function follow(viewer: Viewer, name: string) {
  await viewer.details.getByRole("button", { name }).first().click();
  return viewer.facts(name);
}

const names = async (viewer: Viewer, table: string) =>
  (await viewer.table(table)).map(([name]) => name?.replace(/#.*/, ""));

/** Where the arrow from right to merge crosses between the workers. Threads have arrows too. */
async function dependencyArrow(viewer: Viewer) {
  const [first, second] = [await trackOf(viewer, "first"), await trackOf(viewer, "second")];
  const [from, to] = [await viewer.find("right", second), await viewer.find("merge", first)];
  const crossings = await viewer.arrowsUnder(to.y < from.y ? first : second);
  return crossings.filter(({ x }) => from.x < x && x < to.x);
}

function milliseconds(text = ""): number {
  const [figure, unit = ""] = text.split(" ");
  return Number(figure) * ({ ns: 1e-6, µs: 1e-3, ms: 1, s: 1e3 }[unit] ?? NaN);
}

describe.each(["served", "exported"])("a graph of tasks, %s", (way) => {
  const viewer = recorded(false, [], way);

  test("a key steps back through the inputs that came last", async () => {
    await choose(viewer, "merge", "first");
    const { y } = await viewer.row(await trackOf(viewer, "first"));
    await viewer.settle();
    const waiting = await viewer.pixels(y + 3, (channels) => `${channels}` === "170,179,194");
    expect(waiting.length).toBeGreaterThan(
      (await viewer.spots("left", await trackOf(viewer, "first"))).length,
    );
    await viewer.press("b");
    expect(await viewer.facts("right")).toMatchObject({ On: "second" });
    await viewer.press("b");
    expect(await viewer.facts("plan")).toMatchObject({ On: "first" });
    expect(await viewer.details.getByRole("button", { name: "last input" }).count()).toBe(0);
  });

  test("the mountain range counts the eligible tasks", async () => {
    await choose(viewer, "right", "second");
    await viewer.press("m");
    await viewer.page.getByRole("tab", { name: "Over time" }).click();
    expect(await viewer.point("Threads in each state over time", "Home")).toEqual(
      expect.arrayContaining(["right: 1", `Eligible tasks: ${LEAVES}`]),
    );
  });

  test("a dot of the scatter plot leads to its task", async () => {
    await viewer.page.getByRole("tab", { name: "Task scatter" }).click();
    const [name = "", tasks] = await viewer.point("Tasks by start and length", "End");
    expect(tasks).toMatch(/^1 task of [\d.]+ ms to/);
    await viewer.press("Enter");
    expect(milliseconds((await viewer.facts(name)).Executing)).toBeGreaterThanOrEqual(STEP_MS);
  });

  test("the graph has each type, and a type lights its runs", async () => {
    await viewer.page.getByRole("tab", { name: "Task graph" }).click();
    const [name, tasks] = await viewer.point("Task graph", "Home");
    const texts = await viewer.chart("Task graph").locator("svg text").allTextContents();
    expect(texts).toEqual(
      expect.arrayContaining(["plan", "merge", "<b>cancelled</b>", `${LEAVES}`]),
    );
    expect(await viewer.chart("Task graph").locator("[marker-end]").count()).toBe(5 + 2);
    await viewer.press("Enter");
    expect(await viewer.status("Lights")).toBe(
      `${name === "merge" ? 2 : parseInt(tasks ?? "")} lit: ${name}`,
    );
  });

  test("a run shows its task's origin, life and inputs", async () => {
    const facts = await choose(viewer, "merge", "first");
    expect(facts).toMatchObject({
      "Spawn site": expect.stringContaining(placeOf("tasks.c", '"merge"')),
      Parent: expect.stringContaining("plan"),
      Depth: "2",
      "Awaited by": "finish",
      Executing: expect.stringContaining("in 2 runs"),
    });
    // It waited for the rest of plan, for left and for right.
    expect(milliseconds(facts.Waiting)).toBeGreaterThanOrEqual(3 * STEP_MS);
    expect(milliseconds(facts.Executing)).toBeGreaterThanOrEqual(2 * STEP_MS);
    expect(await names(viewer, "Runs")).toEqual(["first", "second"]);
    expect(await names(viewer, "Depends on")).toEqual(["right", "left"]);
  });

  test("each relation leads to that task on the timeline, and on to the join", async () => {
    await choose(viewer, "write", "second", 1);
    await viewer.details.getByRole("heading", { name: "In merge" }).waitFor();
    const right = await follow(viewer, "right");
    expect(right.On).toBe("second");
    expect(milliseconds(right.Eligible)).toBeGreaterThanOrEqual(2 * STEP_MS);
    expect(await names(viewer, "Needed by")).toEqual(["merge"]);
    expect(await follow(viewer, "plan")).toMatchObject({ On: "first" });
    await viewer.details.getByText(`50 of ${LEAVES + 4} are listed`).waitFor();
    expect(await follow(viewer, "finish")).toMatchObject({
      On: "main",
      Awaited: `${LEAVES + 5} tasks`,
    });
    // The last to end is listed first, and however short it is, it can be seen afterwards.
    const leaf = await follow(viewer, "leaf");
    expect(leaf).toMatchObject({ On: "main" });
    await viewer.details.getByRole("heading", { name: `Task #${LEAVES + 5}` }).waitFor();
    expect((await viewer.range()).length / 1e6).toBeLessThan(305 * milliseconds(leaf.Duration));
  });

  test("a task that never ran is shown too, and its name stays text", async () => {
    await choose(viewer, "plan", "first");
    const facts = await follow(viewer, "<b>cancelled</b>");
    expect(facts).toMatchObject({ Executing: "0 ns in 0 runs" });
    expect(await viewer.page.locator("b").count()).toBe(0);
  });

  test("a dependency is an arrow, and a selected task's spawn is drawn", async () => {
    await viewer.click((await dependencyArrow(viewer))[0]);
    expect(await viewer.facts("Dependency")).toMatchObject({ In: "merge" });

    const accented = async () => {
      await viewer.settle();
      const { y, height } = await viewer.row(await trackOf(viewer, "main"));
      const blue = ([red = 0, , blue = 0]: number[]) => red < 90 && blue > 200;
      const lines = [1, 2, 3, 4].map((above) => viewer.pixels(y + height - above, blue));
      return (await Promise.all(lines)).flat().length;
    };
    expect(await accented()).toBe(0);
    await choose(viewer, "plan", "first");
    expect(await accented()).toBeGreaterThan(0);
  });

  test("workers are marked, and types of task have colours and a group of their own", async () => {
    expect(await rowOf(viewer, "first").textContent()).toContain("worker");
    expect(await rowOf(viewer, "main").textContent()).not.toContain("worker");
    const types = ["plan", "left", "right", "merge", "leaf"];
    const colours = await Promise.all([...types, "write"].map((name) => viewer.colourOf(name)));
    expect(new Set(colours).size).toBe(colours.length);
    const group = viewer.page.locator(".legend .group", { has: viewer.checkbox("Tasks") });
    expect((await group.locator(".state-name").allTextContents()).toSorted()).toEqual(
      types.toSorted(),
    );
  });

  test("the job, the settings and a thread's processors are there for those who look", async () => {
    expect(await viewer.facts("Details")).toMatchObject({
      Job: "4711",
      Settings: expect.stringContaining("OMP_NUM_THREADS=7"),
    });
    const title = await rowOf(viewer, "first").locator(".thread").getAttribute("title");
    expect(title).toMatch(/Processors \d.*NUMA node \d/);
  });
});

describe("many dependencies", () => {
  const viewer = recorded(true);

  test("are not drawn until a zoom leaves few of them", async () => {
    const note = viewer.page.locator(".legend").getByText("zoom in for");
    expect(await note.getAttribute("title")).toContain(`${LEAVES - 1 + 2} dependencies`);
    expect(await dependencyArrow(viewer)).toEqual([]);
    await choose(viewer, "merge", "first");
    await viewer.page.keyboard.press("f");
    await viewer.settle();
    expect(await note.count()).toBe(0);
  });
});

describe("a profile", () => {
  const viewer = recorded(false, ["--profile"]);

  test("shows its tables, and says why there is no timeline", async () => {
    expect(await viewer.page.getByRole("main").textContent()).toContain("recorded with --profile");
    const calls = (await viewer.table("Profile")).map(([name, calls]) => `${name} ${calls}`);
    expect(calls).toEqual(expect.arrayContaining([`leaf ${LEAVES}`, "merge 1"]));
    expect(await viewer.page.locator("canvas").count()).toBe(0);
  });
});
