import { describe, expect, test } from "vitest";
import { compile, record } from "./recording";
import { viewerOf } from "./viewer";

describe("a program that was killed", () => {
  const viewer = viewerOf((folder) =>
    record(folder, [compile(folder, "cc", "threads.c", true), "die"]),
  );

  test("is called incomplete, and keeps its open state", async () => {
    const notice = viewer.page.getByRole("status").filter({ hasText: "trace is incomplete" });
    await notice.getByRole("button", { name: "Dismiss" }).click();
    expect(await notice.count()).toBe(0);
    await viewer.click(await viewer.find("solve", 0));
    expect((await viewer.facts("solve")).Duration).toContain("still open");
  });

  test("a lost server is told, and one that returns is used again", async () => {
    const alert = viewer.page.getByRole("alert");
    await viewer.page.route("**/api/**", (route) => route.abort());
    await viewer.page.keyboard.press("w");
    expect(await alert.textContent()).toContain("The server no longer answers");
    await viewer.settle();
    await viewer.page.unrouteAll();
    await alert.getByRole("button", { name: "Try again" }).click();
    await viewer.settle();
    expect(await alert.count()).toBe(0);

    await viewer.server.stop();
    await viewer.page.keyboard.press("w");
    expect(await alert.textContent()).toContain("The server no longer answers");
  });
});

describe("a program that records nothing", () => {
  const viewer = viewerOf((folder) => record(folder, ["true"]));

  test("is called empty", async () => {
    expect(await viewer.page.getByRole("main").textContent()).toContain("This trace is empty");
  });
});
