import type { ComponentChildren } from "preact";
import { duration } from "../format";
import { type Session, useSession } from "../state/session";
import { type Tab, TABS } from "../state/views";
import { PopButton } from "./PopOut";
import { SaveButtons } from "./SaveButtons";

/** Which range the statistics are about. */
export function rangePhrase({ range, ruler }: Session): string {
  if (!range.value) return "whole run";
  return `the ${duration(range.value.end - range.value.start)} ${ruler.value ? "measured" : "in view"}`;
}

interface Props {
  name: Tab;
  about: string;
  controls?: ComponentChildren;
  /** Whether it shows the whole run, whatever the range is. */
  whole?: boolean | undefined;
  /** Whether a coarse page has it only as it was saved. */
  saved?: boolean;
  children: ComponentChildren;
}

/** The frame of a chart. */
export function Panel({ name, about, controls, whole, saved, children }: Props) {
  const session = useSession();
  const range =
    saved && session.isCoarse
      ? "whole run, unfiltered"
      : whole
        ? "whole run"
        : rangePhrase(session);
  return (
    <section class="panel charted" aria-label={TABS[name]}>
      <header>
        {controls}
        <small class="cut gap">{[range, about].filter(Boolean).join(" · ")}</small>
        <SaveButtons
          name={name}
          picture={(_, button) =>
            button.closest("section")?.querySelector<SVGSVGElement>(".chart svg")
          }
        />
        <PopButton panel={name} />
      </header>
      {children}
    </section>
  );
}
