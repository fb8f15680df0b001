/** The one way for a browser test to skip. */

import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { describe } from "vitest";
import { findOnPath } from "../../tools/drive.js";

const SKIP = join(import.meta.dirname, "../../../scripts/skip");

/** `describe`, for tests that need these programs. It throws if `scripts/skip` forbids a skip. */
export function describeWith(...programs: string[]) {
  const missing = programs.find((program) => !findOnPath(program));
  if (missing) execFileSync(SKIP, ["a browser test", `${missing} is not on the PATH`]);
  return describe.skipIf(missing);
}
