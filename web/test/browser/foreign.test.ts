import { execFileSync } from "node:child_process";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { WEFTLINE } from "./recording";
import { viewerOf } from "./viewer";

const MARKUP = "<img src=x onerror=alert(1)>";

/** Chrome's JSON that is cut short within its last event. */
function cutTrace(folder: string): string {
  const events = [
    { ph: "X", name: MARKUP, pid: 1, tid: 1, ts: 0, dur: 100, args: { rows: 12 } },
    { ph: "X", name: "store", pid: 1, tid: 2, ts: 50, dur: 40 },
    { ph: "b", name: "fetch", pid: 1, id: 1, ts: 10 },
    { ph: "e", name: "fetch", pid: 1, id: 1, ts: 30 },
    { ph: "E", pid: 1, tid: 2, ts: 95 },
    { ph: "X", name: "lost", pid: 1, tid: 1, ts: 200, dur: 1 },
  ];
  const path = join(folder, "trace");
  writeFileSync(path, JSON.stringify(events).slice(0, -9));
  return path;
}

describe("another tool's trace", () => {
  const viewer = viewerOf(cutTrace);

  test("is drawn, with its format and what is missing", async () => {
    const figures = await viewer.page.locator("header.top li").allTextContents();
    expect(figures).toEqual(expect.arrayContaining(["Chrome JSON", "2 threads"]));
    const notices = (await viewer.page.getByRole("status").allTextContents()).join("\n");
    expect(notices).toMatch(/trace is cut short at byte \d+/);
    expect(notices).toContain("Skipped: end with no begin (1), event that is cut short (1).");
    await viewer.click(await viewer.find(MARKUP, 0));
    expect(await viewer.facts(MARKUP)).toMatchObject({ rows: "12" });
    expect(await viewer.spots("fetch", 2)).not.toEqual([]);
  });

  test("is not called healthy, and says why", async () => {
    const panel = await viewer.page.getByRole("region", { name: "Findings" }).innerText();
    expect(panel).toMatch(/could be faster is unknown\..*has no processor times/);
    expect(panel).not.toContain("nothing worth fixing");
  });
});

describe("another tool's profile", () => {
  const viewer = viewerOf((folder) => {
    const path = join(folder, "profile");
    const command = ["export", cutTrace(folder), "--to", "pprof", "-o", path];
    execFileSync(WEFTLINE, command, { stdio: "ignore" });
    return path;
  });

  test("says why it has no timeline", async () => {
    expect(await viewer.page.locator(".why").textContent()).toContain("pprof file holds only");
    expect((await viewer.table("Profile")).map(([name]) => name)).toContain("store");
  });
});

describe("perf's samples", () => {
  const viewer = viewerOf((folder) => {
    const sample = (ms: number) => `app 7 1.00${ms}000: 1000000 cpu-clock: 400 solve (/app)\n`;
    const path = join(folder, "samples");
    writeFileSync(path, [1, 2, 3].map(sample).join(""));
    return path;
  });

  test("have time, but no calls and no idle time", async () => {
    const [row] = await viewer.table("Profile");
    expect(row?.slice(0, 4)).toEqual(["solve", "unknown", "unknown", "3.00 ms"]);
    expect(await viewer.page.locator(".idle-time").innerText()).toContain("It is unknown");
  });
});
