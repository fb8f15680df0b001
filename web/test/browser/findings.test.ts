import { expect, test } from "vitest";
import { compile, exported, placeOf, record } from "./recording";
import { describeWith } from "./skip";
import { viewerOf } from "./viewer";

const [MPICC, MPIEXEC] = ["mpicc.mpich", "mpiexec.mpich"];

describeWith(MPICC, MPIEXEC).each(["served", "exported"])("a relay, %s", (way) => {
  const viewer = viewerOf((folder) => {
    const trace = record(folder, [MPIEXEC, "-n", "3", compile(folder, MPICC, "relay.c", true)]);
    return way === "served" ? trace : exported(trace);
  });
  const panel = () => viewer.page.getByRole("region", { name: "Findings" });
  const isAccent = ([red = 0, green = 0, blue = 0]: number[]) =>
    red < 40 && green < 110 && blue > 200;

  test("opens on its cause, and a click goes to the evidence", async () => {
    const finding = panel().locator(".finding").first();
    const place = placeOf("relay.c", "WEFTLINE_REGION");
    expect(await finding.textContent()).toMatch(/Rank 1 works alone for 8\d\d ms/);
    expect(await finding.textContent()).toContain(`in dawdle (${place})`);
    await viewer.go("time=0-1000");
    await finding.click();
    await viewer.settle();
    const { start, end } = await viewer.range();
    expect(end - start).toBeGreaterThan(0.8e9);
    expect(await viewer.status("Chain")).toBe("A finding’s chain of causes");
  });

  test("draws the critical path over the slow rank", async () => {
    const drawn = async (track: number) =>
      (await viewer.pixels((await viewer.row(track)).y + 3, isAccent)).length;
    const before = await drawn(1);
    await panel().getByRole("button", { name: "Critical path" }).click();
    await viewer.settle();
    expect(await drawn(1)).toBeGreaterThan(before + (await viewer.canvas()).width / 3);
    expect(await drawn(1)).toBeGreaterThan(2 * (await drawn(2)));
  });

  test("predicts with the slider", async () => {
    const predicted = async (tenths: number) => {
      await panel().getByRole("slider").fill(`${tenths}`);
      await viewer.settle();
      const [, value, unit] = /takes ([\d.]+) (m?s)/.exec(await panel().innerText()) ?? [];
      return Number(value) * (unit === "s" ? 1000 : 1);
    };
    expect(((await predicted(15)) - (await predicted(5))) / 800).toBeCloseTo(1, 1);
  });
});
