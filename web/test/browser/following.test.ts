import { execFileSync, spawn } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { compile, WEFTLINE } from "./recording";
import { viewerOf } from "./viewer";

describe("a run that is still going", () => {
  let flag = "";
  const viewer = viewerOf((folder) => {
    flag = join(folder, "flag");
    const command = ["run", "--no-merge", compile(folder, "cc", "endless.c", true), flag];
    spawn(WEFTLINE, command, { cwd: folder, stdio: "ignore" });
    const started = `until "${WEFTLINE}" recover -o t.weft && "${WEFTLINE}" summary t.weft | grep early`;
    execFileSync("sh", ["-c", `${started}; do sleep 0.1; done`], {
      cwd: folder,
      stdio: "ignore",
      timeout: 30_000,
    });
    return folder;
  });

  test("is followed until it ends", async () => {
    const notices = viewer.page.locator(".notices");
    await notices.getByText("This run is still going, and the page follows it.").waitFor();
    expect(await notices.getByRole("status").count()).toBe(1);
    expect(await viewer.checkbox("late").count()).toBe(0);
    writeFileSync(flag, "");
    await viewer.checkbox("late").waitFor();
    rmSync(flag);
    await expect
      .poll(
        () =>
          notices
            .getByRole("status")
            .count()
            .catch(() => 1),
        { timeout: 20_000 },
      )
      .toBe(0);
  });
});
