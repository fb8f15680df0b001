import { signal } from "@preact/signals";
import { clamp, type Range } from "../math";

const SHORTEST_NS = 20;
/** A glide covers about two thirds of its way in this time. */
const GLIDE_MS = 45;

/** The stretch of time that is on screen. */
export class Viewport {
  readonly whole: Range;
  readonly range;
  /** Where a glide ends. Steps add to this, so that none is lost while the view still moves. */
  readonly target;
  private gliding = false;

  constructor(
    { start, end }: Range,
    private readonly animated: boolean,
  ) {
    this.whole = { start, end: Math.max(end, start + SHORTEST_NS) };
    this.range = signal(this.whole);
    this.target = signal(this.whole);
  }

  jump(range: Range): void {
    this.range.value = this.target.value = this.confine(range);
  }

  glide(range: Range): void {
    // A window that is out of sight has no frames, though one that it opened may be in sight.
    if (!this.animated || globalThis.document?.hidden) return this.jump(range);
    this.target.value = this.confine(range);
    if (!this.gliding) this.step(performance.now());
  }

  /** Magnifies by `factor`. The time at `anchor`, a fraction of the width, stays in place. */
  zoom(factor: number, anchor = 0.5): void {
    const { start, end } = this.target.peek();
    const length = clamp((end - start) / factor, SHORTEST_NS, this.whole.end - this.whole.start);
    const from = start + (end - start - length) * anchor;
    this.glide({ start: from, end: from + length });
  }

  /** Moves by a fraction of the width. */
  pan(fraction: number, how: "glide" | "jump" = "glide"): void {
    const { start, end } = this.target.peek();
    const shift = (end - start) * fraction;
    this[how]({ start: start + shift, end: end + shift });
  }

  /** Shows a range with some of its surroundings. */
  frame({ start, end }: Range): void {
    const margin = (end - start) / 3;
    this.glide({ start: start - margin, end: end + margin });
  }

  private confine({ start, end }: Range): Range {
    const length = clamp(end - start, SHORTEST_NS, this.whole.end - this.whole.start);
    const from = clamp((start + end - length) / 2, this.whole.start, this.whole.end - length);
    return { start: from, end: from + length };
  }

  private step(before: number): void {
    this.gliding = true;
    requestAnimationFrame(() => {
      const now = performance.now();
      const [from, to] = [this.range.peek(), this.target.peek()];
      const left = Math.exp((before - now) / GLIDE_MS);
      const [start, end] = [(from.start - to.start) * left, (from.end - to.end) * left];
      this.gliding = Math.abs(start) + Math.abs(end) > (to.end - to.start) / 1000;
      this.range.value = this.gliding ? { start: to.start + start, end: to.end + end } : to;
      if (this.gliding) this.step(now);
    });
  }
}
