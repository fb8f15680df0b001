/** The colours of what is drawn besides states. Those of the panels are in styles/base.css. */

import { computed, signal } from "@preact/signals";

const LIGHT = {
  paper: "#ffffff",
  heading: "#f5f7fa",
  rule: "#dfe4ec",
  grid: "#eef1f5",
  running: "#dde6f1",
  /** A worker that is in no state. */
  idle: "#fbe0d3",
  /** States that are too many to name. */
  other: "#9aa5b5",
  waiting: "#aab3c2",
  eligible: "#f7c13e",
  ink: "#1c2536",
  faint: "#5f6b7e",
  accent: "#1558e0",
};

export type Theme = typeof LIGHT;

const DARK: Theme = {
  ...LIGHT,
  paper: "#141922",
  heading: "#1c2330",
  rule: "#2f3949",
  grid: "#202836",
  running: "#2b3850",
  idle: "#553028",
  other: "#6b7789",
  ink: "#e4e9f2",
  faint: "#9aa7bb",
  accent: "#7db0ff",
};

export const FONT_FAMILY = "Inter, system-ui, sans-serif";
export const FONT = `500 11px ${FONT_FAMILY}`;

export const dark = signal(false);
export const theme = computed(() => (dark.value ? DARK : LIGHT));

const STORED = "weftline-theme";

/** Follows the system, unless the user chose here before. */
export function startTheme(): void {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const follow = () =>
    (dark.value = (storage()?.getItem(STORED) ?? `${system.matches}`) === "true");
  follow();
  system.addEventListener("change", follow);
  dressUp(document);
}

/** Keeps a document in the theme. Returns the function that stops that. */
export function dressUp(page: Document): () => void {
  return dark.subscribe((is) => (page.documentElement.dataset.theme = is ? "dark" : "light"));
}

export function switchTheme(): void {
  dark.value = !dark.value;
  storage()?.setItem(STORED, `${dark.value}`);
}

/** A browser that keeps no data for sites refuses even to be asked. */
function storage(): Storage | null {
  try {
    return localStorage;
  } catch {
    return null;
  }
}
