export function clamp(value: number, low: number, high: number): number {
  return Math.max(low, Math.min(high, value));
}

/** A stretch of time, in nanoseconds. */
export interface Range {
  start: number;
  end: number;
}
