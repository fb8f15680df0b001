import { afterEach, expect, test, vi } from "vitest";
import { Viewport } from "../../src/state/viewport";

afterEach(() => vi.unstubAllGlobals());

test("zooming keeps the time under the anchor in place", () => {
  const viewport = new Viewport({ start: 0, end: 1000 }, false);
  viewport.zoom(4, 0.8);
  expect(viewport.range.value).toEqual({ start: 600, end: 850 });
});

test("the view never leaves the run, nor shrinks to nothing", () => {
  const viewport = new Viewport({ start: 0, end: 1000 }, false);
  viewport.zoom(1e9);
  expect(viewport.range.value).toEqual({ start: 490, end: 510 });
  viewport.pan(1e3);
  expect(viewport.range.value).toEqual({ start: 980, end: 1000 });
  viewport.zoom(1e-9);
  expect(viewport.range.value).toEqual({ start: 0, end: 1000 });
});

test("steps made during a glide add up, and it ends exactly on its target", () => {
  const frames: (() => void)[] = [];
  let now = 0;
  vi.stubGlobal("requestAnimationFrame", (frame: () => void) => frames.push(frame));
  vi.stubGlobal("performance", { now: () => (now += 16) });
  const viewport = new Viewport({ start: 0, end: 1000 }, true);
  viewport.zoom(2, 0);
  viewport.zoom(2, 0);
  const ends = [];
  for (const frame of frames) {
    frame();
    ends.push(viewport.range.value.end);
  }
  expect(ends.length).toBeGreaterThan(5);
  expect(ends).toEqual(ends.toSorted((a, b) => b - a));
  expect(viewport.range.value).toEqual({ start: 0, end: 250 });
});
