import { type Source, SourceLost } from "./source";

/** Addresses are relative to the page's own, which holds the token. */
async function get<T>(route: string, parameters: object = {}): Promise<T> {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value === undefined) continue;
    query.set(name, String(typeof value === "number" ? Math.max(0, Math.round(value)) : value));
  }
  const response = await fetch(`api/${route}?${query}`).catch(() => null);
  // A server that was started again on the same port has another token.
  if (!response || response.status === 403) throw new SourceLost();
  if (!response.ok) throw new Error(await response.text());
  return (await response.json()) as T;
}

/** The server that served this page. */
export const httpSource: Source = {
  overview: () => get("overview"),
  profile: () => get("profile"),
  tiles: (level, index, tracks) => get("tiles", { level, index, tracks }),
  arrows: ({ start, end }, budget) => get("arrows", { start, end, budget }),
  span: (probe, lane) => get("span", { ...probe, lane }),
  run: (task, start) => get("span", { ...start, task }),
  instant: (probe) => get("instant", probe),
  task: (id, at) => get("task", { id, at }),
  awaited: (scope) => get("awaited", { scope }),
};
