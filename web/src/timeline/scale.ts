import { clamp, type Range } from "../math";

/** Turns times into pixels from the left edge. */
export class Scale {
  readonly nsPerPixel: number;

  /** `ratio` is the device's pixels for each of ours. */
  constructor(
    readonly range: Range,
    readonly width: number,
    readonly ratio = 1,
  ) {
    this.nsPerPixel = (range.end - range.start) / width;
  }

  /** For a clock to whose times `offset` is added. */
  nudged(offset: number): Scale {
    return offset ? new Scale(shifted(this.range, -offset), this.width, this.ratio) : this;
  }

  x(time: number): number {
    return (time - this.range.start) / this.nsPerPixel;
  }

  time(x: number): number {
    return this.range.start + x * this.nsPerPixel;
  }

  /** The left edge and the width of a range, on device pixels and cut just outside the canvas. */
  edges({ start, end }: Range): [number, number] {
    const left = this.snap(start);
    return [left, this.snap(end) - left];
  }

  private snap(time: number): number {
    return Math.round(clamp(this.x(time), -4, this.width + 4) * this.ratio) / this.ratio;
  }
}

export function shifted({ start, end }: Range, by: number): Range {
  return { start: start + by, end: end + by };
}
