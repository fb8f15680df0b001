import "./styles/base.css";
import "./styles/timeline.css";
import "./styles/panels.css";
import "./styles/details.css";

import { render } from "preact";
import { App, Blank } from "./App";
import { httpSource } from "./data/http-source";
import { explain, Session } from "./state/session";

try {
  const overview = await httpSource.overview();
  document.title = `${overview.name} – Weftline`;
  render(<App session={new Session(httpSource, overview)} />, document.body);
} catch (error) {
  render(<Blank title="The trace cannot be shown">{explain(error)}</Blank>, document.body);
}
