/** Numbers as people read them. Times are nanoseconds. */

const TIME_UNITS = ["ns", "µs", "ms", "s"];
const BYTE_UNITS = ["B", "KiB", "MiB", "GiB", "TiB"];

/** The largest unit of time that is no longer than `ns`. */
export function timeUnit(ns: number): { name: string; size: number; power: number } {
  const step = Math.min(3, Math.floor(Math.log10(Math.max(1, Math.abs(ns))) / 3));
  return { name: TIME_UNITS[step] ?? "", size: 1000 ** step, power: 3 * step };
}

/** Three significant digits, as in `12.3 ms`. */
export function duration(ns: number): string {
  const rounded = Math.abs(ns) < 1e12 ? Number(Math.round(ns).toPrecision(3)) : ns;
  const unit = timeUnit(rounded);
  const value = rounded / unit.size;
  const whole = unit.size === 1 || Math.abs(value) >= 100;
  return `${whole ? count(Math.round(value)) : value.toPrecision(3)} ${unit.name}`;
}

/** Every digit, as in `1.204 003 120 s`. */
export function moment(ns: number): string {
  const unit = timeUnit(ns);
  const digits = (ns / unit.size).toFixed(unit.power);
  return `${digits.replace(/(?<=\.\d*)\d{3}(?=\d)/g, "$&\u202f")} ${unit.name}`;
}

/** Thousands with commas between. */
export function count(value: number): string {
  // Starting up Intl.NumberFormat would delay the first screen by tens of milliseconds.
  return String(value).replace(/\B(?=(\d{3})+$)/g, ",");
}

export function plural(value: number, one: string, many = `${one}s`): string {
  return `${count(value)} ${value === 1 ? one : many}`;
}

export function bytes(value: number): string {
  const step = Math.min(4, Math.floor(Math.log2(Math.max(1, value)) / 10));
  return `${Number((value / 1024 ** step).toFixed(1))} ${BYTE_UNITS[step]}`;
}

export function exactBytes(value: number): string {
  return value < 1024 ? bytes(value) : `${count(value)} B (${bytes(value)})`;
}

export function percent(share: number): string {
  if (share > 0 && share < 0.001) return "<0.1%";
  return `${(share * 100).toFixed(share > 0 && share < 0.0995 ? 1 : 0)}%`;
}

export function capital(text: string): string {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

export function baseName(path: string): string {
  return path.slice(path.lastIndexOf("/") + 1);
}

/** A time with its sign. */
export function signed(ns: number): string {
  return `${ns < 0 ? "−" : "+"}${duration(Math.abs(ns))}`;
}

/** Three significant digits, with a letter for thousands, millions and so on. */
export function brief(value: number): string {
  const step = Math.floor(Math.log10(Math.max(1, Math.abs(Number(value.toPrecision(3))))) / 3);
  if (step > 4) return value.toExponential(2);
  return `${Number((value / 1000 ** step).toPrecision(3))}${["", "k", "M", "G", "T"][step]}`;
}

/** A counter's value. */
export function quantity(value: number, unit = ""): string {
  return unit === "bytes" && value >= 0 ? bytes(value) : `${brief(value)} ${unit}`.trim();
}

export const BY_MEASURE = {
  duration,
  latency: duration,
  size: bytes,
  bandwidth: (value: number) => `${bytes(value)}/s`,
};
