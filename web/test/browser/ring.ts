/** A trace whose every figure is known: Chrome's JSON of processes that pass messages round a ring. */

import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { range } from "d3-array";

export const MARKUP = `</script><img src=x onerror="document.title='run'"><b>&amp;`;
export const [PROCESSES, STEPS, STEP_US] = [12, 100, 1000];
/** The one that also repairs. */
export const ODD = 7;
export const LATENCY_US = 50;

/**
 * In step n each process solves for 400 + 10 × (n mod 10) µs, 100 of them in MARKUP. At 600 µs it
 * sends 64 × 2^(n mod 4) bytes, with the tag n mod 2. Process 0 has a counter, which is n.
 */
export function ring(folder: string, processes = PROCESSES, steps = STEPS): string {
  const events = range(processes).flatMap((process) =>
    range(steps).flatMap((step) => {
      const [pid, next, ts] = [process + 1, ((process + 1) % processes) + 1, step * STEP_US];
      const span = (name: string, from: number, dur: number) => ({
        ph: "X",
        name,
        pid,
        tid: pid,
        ts: ts + from,
        dur,
      });
      const flow = { name: "block", id: process * steps + step };
      return [
        span("step", 0, STEP_US),
        span("solve", 0, 400 + 10 * (step % 10)),
        span(MARKUP, 100, 100),
        ...(process === ODD ? [span("repair", 700, 250)] : []),
        {
          ...flow,
          ph: "s",
          pid,
          tid: pid,
          ts: ts + 600,
          args: { bytes: 64 << (step % 4), tag: step % 2 },
        },
        { ...flow, ph: "f", pid: next, tid: next, ts: ts + 600 + LATENCY_US },
        ...(process === 0 ? [{ ph: "C", name: "power", pid, ts, args: { value: step } }] : []),
      ];
    }),
  );
  const path = join(folder, "ring.json");
  writeFileSync(path, JSON.stringify(events));
  return path;
}
