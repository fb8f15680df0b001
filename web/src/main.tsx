import "./styles/base.css";
import "./styles/timeline.css";
import "./styles/panels.css";
import "./styles/blame.css";
import "./styles/charts.css";
import "./styles/details.css";

import { render } from "preact";
import { App, Blank } from "./App";
import { httpSource } from "./data/http-source";
import { offlineSource } from "./data/offline/source";
import { followAddress } from "./state/address";
import { explain, Session } from "./state/session";
import { startTheme } from "./theme";

startTheme();
try {
  // An exported page holds its trace.
  const contents = document.getElementById("contents");
  contents?.remove();
  const source = contents ? await offlineSource(contents.textContent) : httpSource;
  const session = new Session(source, await source.overview());
  document.title = `${session.catalog.overview.name} – Weftline`;
  followAddress(session);
  render(<App session={session} />, document.body);
} catch (error) {
  render(<Blank title="The trace cannot be shown">{explain(error)}</Blank>, document.body);
}
