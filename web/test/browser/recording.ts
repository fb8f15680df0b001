/** Builds the programs in test/programs and records them with the real binary. */

import { execFileSync, execSync, spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { join, resolve } from "node:path";

const here = import.meta.dirname;

export const WEFTLINE = resolve(
  process.env.WEFTLINE_BIN ?? join(here, "../../../target/debug/weftline"),
);

const sourceOf = (file: string) => join(here, "../programs", file);

/** Such as `late.c:17`, for the first line that holds `text`. */
export function placeOf(file: string, text: string): string {
  const lines = readFileSync(sourceOf(file), "utf8").split("\n");
  return `${file}:${lines.findIndex((line) => line.includes(text)) + 1}`;
}

export function compile(folder: string, compiler: string, file: string, withApi = false): string {
  const program = join(folder, file.replace(".c", ""));
  const flags = withApi ? execFileSync(WEFTLINE, ["config", "--cflags", "--libs"]) : "";
  execSync(`${compiler} -g -pthread "${sourceOf(file)}" -o "${program}" ${flags}`);
  return program;
}

/** The program's own status does not matter: some are meant to die. */
export function record(folder: string, command: string[], flags: string[] = []): string {
  const trace = join(folder, "run.weft");
  const { error, stderr } = spawnSync(WEFTLINE, ["run", "-o", trace, ...flags, "--", ...command]);
  if (!existsSync(trace)) throw new Error(`weftline run wrote no trace: ${error ?? stderr}`);
  return trace;
}

export const WITH_SOURCES = ["--source-root", sourceOf("")];

/** The same trace as a page. */
export function exported(trace: string, flags: string[] = []): string {
  execFileSync(WEFTLINE, ["export", trace, "--to", "html", "-o", `${trace}.html`, ...flags], {
    stdio: "pipe",
  });
  return `${trace}.html`;
}
