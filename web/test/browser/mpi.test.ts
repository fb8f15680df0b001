import { describe, expect, test } from "vitest";
import { findOnPath } from "../../tools/drive.js";
import { compile, placeOf, record } from "./recording";
import { viewerOf } from "./viewer";

const [MPICC, MPIEXEC] = ["mpicc.mpich", "mpiexec.mpich"];
const missing = [MPICC, MPIEXEC].filter((program) => !findOnPath(program));
if (missing.length > 0) console.warn(`SKIPPED the viewer's MPI tests: no ${missing.join(", ")}`);

describe.skipIf(missing.length > 0)("three ranks that are late in turn", () => {
  const viewer = viewerOf((folder) =>
    record(folder, [MPIEXEC, "-n", "3", compile(folder, MPICC, "late.c")]),
  );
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
