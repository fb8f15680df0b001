import { expect, test } from "vitest";
import { compile, exported, placeOf, record, WITH_SOURCES } from "./recording";
import { describeWith } from "./skip";
import { viewerOf } from "./viewer";

const [MPICC, MPIEXEC] = ["mpicc.mpich", "mpiexec.mpich"];

const WAYS = ["served", "exported"];

function recorded(program: string, way: string, flags: string[] = []) {
  return viewerOf((folder) => {
    const trace = record(folder, [MPIEXEC, "-n", "3", compile(folder, MPICC, program)]);
    return way === "served" ? trace : exported(trace, flags);
  }, flags);
}

describeWith(MPICC, MPIEXEC).each(WAYS)("a forgotten message, %s", (way) => {
  const viewer = recorded("slow.c", way, WITH_SOURCES);

  test("is found as the slowest, and leads to its source lines", async () => {
    await viewer.page.getByRole("tab", { name: "Histogram" }).click();
    await viewer.page.getByLabel("Measure", { exact: true }).selectOption("latency");
    expect(await viewer.about("Histogram")).toBe(`whole run · ${5 * 3 + 1} messages`);
    await viewer.page.getByRole("button", { name: "Top 1%" }).click();
    await viewer.details.getByRole("button", { name: "rank 2 → rank 1" }).click();
    expect(await viewer.facts("Message")).toMatchObject({ Tag: "9", Size: "8 B" });
    await viewer.settle();
    const lines = viewer.details.locator(".source [aria-current=true]");
    expect((await lines.allTextContents()).map((line) => line.trim())).toEqual([
      "MPI_Send(block, 8, MPI_CHAR, 1, 9, aside); /* <b>forgotten</b> */",
      "MPI_Recv(other, 8, MPI_CHAR, 2, 9, aside, MPI_STATUS_IGNORE);",
    ]);
    expect(await lines.locator(".token-function").allTextContents()).toEqual([
      "MPI_Send",
      "MPI_Recv",
    ]);
  });

  test("is the only one on its communicator, whose barrier is a band", async () => {
    const banded = async () => {
      await viewer.settle();
      return (
        await viewer.pixels((await viewer.row(0)).y + 3, ([red = 0, , blue = 0]) => red - blue > 20)
      ).length;
    };
    expect(await banded()).toBeGreaterThan(200);
    await viewer.checkbox("Bands over collectives").uncheck();
    expect(await banded()).toBe(0);
    await viewer.page.getByText("Filter messages").click();
    await viewer.page.getByLabel("Communicator").selectOption({ index: 1 });
    await viewer.page.getByRole("tab", { name: "Messages" }).click();
    expect(await viewer.about("Messages")).toBe("whole run · 15 messages, 30 KiB");
  });

  test("rows sort by idle time, and a category can be hidden", async () => {
    await viewer.page.getByLabel("Order of rows").selectOption("busy");
    expect((await viewer.rows())[0]).toMatch(/^Rank 1/);
    await viewer.page.getByText("Filter by category").click();
    await viewer.checkbox("collective").uncheck();
    expect(await viewer.spots("MPI_Barrier", 0)).toEqual([]);
    expect((await viewer.table("Profile")).map(([name]) => name)).not.toContain("MPI_Barrier");
  });
});

describeWith(MPICC, MPIEXEC).each(WAYS)("three ranks that are late in turn, %s", (way) => {
  const viewer = recorded("late.c", way);
  const MESSAGE = { Size: "2,000 B (2 KiB)", Tag: "42", Communicator: "MPI_COMM_WORLD" };
  const wait = () => viewer.details.locator(".wait").textContent();

  test("a receive names its message and its late sender, who is one click away", async () => {
    await viewer.click(await viewer.find("MPI_Recv", 1));
    expect(await viewer.facts("MPI_Recv")).toMatchObject({
      ...MESSAGE,
      From: "rank 0",
      "Call site": `exchange ${placeOf("late.c", "MPI_Recv(values")}`,
    });
    expect(await wait()).toMatch(/^Waited [\d.]+ m?s for rank 0 to send$/);
    await viewer.details.getByText("--source-root FOLDER").waitFor();

    await viewer.details.locator(".wait").getByRole("button").click();
    expect(await viewer.facts("MPI_Send")).toMatchObject({
      ...MESSAGE,
      To: "rank 1",
      "Call site": `exchange ${placeOf("late.c", "MPI_Send(values")}`,
    });
  });

  test("hovering tells whom a call waited for", async () => {
    const { x, y } = await viewer.find("MPI_Allreduce", 0);
    await viewer.page.mouse.move(x, y);
    const tooltip = viewer.page.getByRole("tooltip");
    await expect.poll(() => tooltip.textContent()).toMatch(/for rank 2 to arrive$/);
  });

  test("a message's arrow names both calls", async () => {
    const end = (await viewer.spots("MPI_Recv", 1)).at(-1)?.x ?? NaN;
    await viewer.click((await viewer.arrowsUnder(0)).find(({ x }) => Math.abs(x - end) < 30));
    expect(await viewer.facts("Message")).toMatchObject(MESSAGE);
    expect(await viewer.details.textContent()).toMatch(
      /From rank 0.*MPI_Send.*To rank 1.*MPI_Recv/,
    );
    expect(await wait()).toMatch(/^Rank 1 waited .* for rank 0 to send$/);
  });

  test("a collective lists its members, the last one first", async () => {
    await viewer.click(await viewer.find("MPI_Allreduce", 0));
    expect(await viewer.facts("MPI_Allreduce")).toMatchObject({
      "Came last": expect.stringMatching(/^rank 2, /),
      Members: "3",
      "Sent by all": `${3 * 16 * 8} B`,
    });
    const members = await viewer.table("Members");
    expect(members.map((cells) => cells.slice(2))).toEqual(Array(3).fill(["128 B", "128 B"]));
    expect(members[0]?.[0]).toBe("rank 2");
  });

  test("a broadcast names its root", async () => {
    await viewer.click(await viewer.find("MPI_Bcast", 2));
    expect(await viewer.facts("MPI_Bcast")).toMatchObject({ Root: "rank 1" });
    expect(await wait()).toMatch(/for rank 1 to arrive$/);
  });

  test("a put is an arrow to its target", async () => {
    await viewer.click((await viewer.arrowsUnder(1))[0]);
    expect(await viewer.facts("MPI_Put")).toMatchObject({ Size: "24 B" });
    expect(await viewer.details.textContent()).toMatch(/From rank 0.*To rank 2/);
  });

  test("every rank has its idle time", async () => {
    const rows = await viewer.table("Idle time");
    expect(rows.map(([name]) => name)).toEqual(["Rank 0", "Rank 1", "Rank 2"]);
    for (const [track, [, , share]] of rows.entries()) {
      expect(parseFloat(share ?? "")).toBeGreaterThan(0);
      const name = viewer.page.locator(`[data-track="${track}"]`);
      expect(await name.textContent()).toContain(`${share} idle`);
    }
  });
});
