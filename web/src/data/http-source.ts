import { type Source, SourceLost } from "./source";
import { unpack } from "./tile";

/** Addresses are relative to the page's own, which holds the token. */
async function ask(route: string, parameters: object): Promise<Response> {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(parameters)) {
    if (value === undefined) continue;
    query.set(name, String(typeof value === "number" ? Math.max(0, Math.round(value)) : value));
  }
  const response = await fetch(`api/${route}?${query}`).catch(() => null);
  // A server that was started again on the same port has another token.
  if (!response || response.status === 403) throw new SourceLost();
  if (!response.ok) throw new Error(await response.text());
  return response;
}

async function get<T>(route: string, parameters: object = {}): Promise<T> {
  return (await (await ask(route, parameters)).json()) as T;
}

/** The server that served this page. */
export const httpSource: Source = {
  overview: () => get("overview"),
  progress: () => get("progress"),
  profile: (scope) => get("profile", scope),
  tiles: async (block) => unpack(await (await ask("packed-tiles", block)).arrayBuffer()),
  arrows: ({ start, end }, budget, tracks) => get("arrows", { start, end, budget, tracks }),
  span: (probe, lane) => get("span", { ...probe, lane }),
  run: (task, start) => get("span", { ...start, task }),
  instant: (probe) => get("instant", probe),
  task: (id, at) => get("task", { id, at }),
  awaited: (scope) => get("awaited", { scope }),
  alike: () => get("alike"),
  bands: (question) => get("bands", question),
  counters: (question) => get("counters", question),
  functions: (question) => get("functions", question),
  mix: (question) => get("mix", question),
  histogram: (question) => get("histogram", question),
  events: (question) => get("events", question),
  step: (question) => get("step", question),
  lights: (question) => get("lights", question),
  findings: (part) => get("findings", part),
  whatIf: (change) => get("what-if", change),
  blame: (focus) => get("blame", focus),
  flame: (question) => get("flame", question),
  wallClock: (question) => get("wall-clock", question),
  matrix: (question) => get("matrix", question),
  scatter: (question) => get("scatter", question),
  eligible: (question) => get("eligible", question),
  graph: (question) => get("graph", question),
  activities: (view) => get("activities", view),
  activity: (id, at) => get("activity", { id, at }),
  text: (question) => get("text", question),
};
