/** Lists of rows as the routes and the address take them, such as `0-3,7`. */

export function listOf(rows: Iterable<number>): string {
  const runs: [number, number][] = [];
  for (const row of [...rows].sort((a, b) => a - b)) {
    const last = runs.at(-1);
    if (last && row <= last[1] + 1) last[1] = row;
    else runs.push([row, row]);
  }
  return runs.map(([first, last]) => (first === last ? first : `${first}-${last}`)).join(",");
}

/** Those that a list names among the first `count`. */
export function rowsOf(list: string, count: number): number[] {
  const rows: number[] = [];
  for (const run of list.split(",").filter((run) => /^\d+(-\d+)?$/.test(run))) {
    const [first = 0, last = first] = run.split("-").map(Number);
    for (let row = first; row <= last && row < count; row++) rows.push(row);
  }
  return rows;
}
