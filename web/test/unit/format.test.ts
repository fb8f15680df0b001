import { expect, test } from "vitest";
import { bytes, duration, exactBytes, moment, percent } from "../../src/format";
import { ticksOf } from "../../src/timeline/ticks";

test.each([
  [0, "0 ns"],
  [999, "999 ns"],
  [1500, "1.50 µs"],
  [999_700, "1.00 ms"],
  [-12_340_000, "-12.3 ms"],
  [7_261e9, "7,261 s"],
])("a duration of %d ns reads %s", (ns, text) => {
  expect(duration(ns)).toBe(text);
});

test("a moment keeps every digit", () => {
  expect(moment(86_400_000_000_001)).toBe("86400.000\u202f000\u202f001 s");
  expect(moment(1200)).toBe("1.200 µs");
});

test("sizes and shares", () => {
  expect([0, 1023, 1536, 2 ** 30].map(bytes)).toEqual(["0 B", "1023 B", "1.5 KiB", "1 GiB"]);
  expect(exactBytes(8000)).toBe("8,000 B (7.8 KiB)");
  expect([0, 1e-6, 0.054, 0.5, 1].map(percent)).toEqual(["0%", "<0.1%", "5.4%", "50%", "100%"]);
});

test("deep in a trace, ticks count from a round origin", () => {
  const { origin, ticks } = ticksOf({ start: 3_600_002_010_000, end: 3_600_002_050_000 }, 440);
  expect(origin).toBe(3_600_002_000_000);
  expect(ticks.map((tick) => tick.label).join()).toBe("+10 µs,+20 µs,+30 µs,+40 µs,+50 µs");
});

test("no two ticks have one label, at any zoom", () => {
  for (let length = 20; length < 1e14; length *= 1.37) {
    const { ticks } = ticksOf({ start: 987_654_321, end: 987_654_321 + length }, 2400);
    expect(ticks.length).toBeGreaterThan(5);
    expect(new Set(ticks.map((tick) => tick.label)).size).toBe(ticks.length);
  }
});
