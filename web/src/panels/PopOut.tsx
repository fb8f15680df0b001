/**
 * Panels in windows of their own. This page draws into those, from the one session, so they stay
 * linked with no messages, and close with it.
 */

import { type ComponentChildren, render } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { type Session, SessionContext, useSession } from "../state/session";
import { type PanelName, PANELS } from "../state/views";
import { dressUp } from "../theme";

function setWindow({ views }: Session, panel: PanelName, home: Window | null): void {
  const popped = new Map(views.popped.value);
  if (home) popped.set(panel, home);
  else popped.delete(panel);
  views.popped.value = popped;
}

export function PopButton({ panel }: { panel: PanelName }) {
  const session = useSession();
  const isOut = session.views.popped.value.has(panel);
  const toggle = () => {
    const narrow = panel === "legend" || panel === "details";
    const home = isOut ? null : open("", "", `popup,width=${narrow ? 460 : 1100},height=640`);
    if (!isOut && !home)
      session.problem.value = "The browser opened no window. Allow pop-ups for this page.";
    setWindow(session, panel, home);
  };
  const label = `${isOut ? "Put back" : "Pop out"}: ${PANELS[panel]}`;
  return (
    <button class="quiet" aria-label={label} title={label} onClick={toggle}>
      {isOut ? "↙" : "↗"}
    </button>
  );
}

interface Props {
  panel: PanelName;
  home: Window;
  onKey: (event: KeyboardEvent) => void;
  children: ComponentChildren;
}

export function PopOut({ panel, home, onKey, children }: Props) {
  const session = useSession();
  useLayoutEffect(() => {
    const page = home.document;
    page.title = `${PANELS[panel]} – ${document.title}`;
    page.body.className = "popped";
    for (const sheet of document.querySelectorAll("link[rel=stylesheet], style")) {
      const copy = page.head.appendChild(sheet.cloneNode(true));
      if (sheet instanceof HTMLLinkElement) (copy as HTMLLinkElement).href = sheet.href;
    }
    const [undress, close] = [dressUp(page), () => home.close()];
    home.addEventListener("keydown", onKey);
    home.addEventListener(
      "pagehide",
      () => session.views.popped.value.get(panel) === home && setWindow(session, panel, null),
    );
    addEventListener("pagehide", close);
    return () => {
      render(null, page.body);
      removeEventListener("pagehide", close);
      undress();
      close();
    };
  }, [home]);
  useLayoutEffect(
    () =>
      render(
        <SessionContext.Provider value={session}>{children}</SessionContext.Provider>,
        home.document.body,
      ),
    [home],
  );
  return null;
}
