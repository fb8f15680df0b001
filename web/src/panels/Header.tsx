import { baseName, duration, plural } from "../format";
import { useSession } from "../state/session";
import { dark, switchTheme } from "../theme";

/** What was recorded, and the zoom buttons. */
export function Header() {
  const { catalog, profile, views } = useSession();
  const {
    name,
    command,
    processes,
    tracks,
    events,
    tasks,
    statisticsOnly,
    source,
    duration: length,
  } = catalog.overview;
  const messages = profile.value?.messages ?? 0;
  const threads = tracks.filter((track) => track.thread).length;
  const figures = [
    source?.format,
    duration(length),
    plural(processes.length, "process", "processes"),
    threads !== processes.length && plural(threads, "thread"),
    plural(events, "event"),
    tasks > 0 && plural(tasks, "task"),
    messages > 0 && plural(messages, "message"),
  ];
  const [program = "", ...rest] = command;
  return (
    <header class="top">
      <img
        src={document.querySelector<HTMLLinkElement>("link[rel=icon]")?.href}
        alt=""
        width={24}
        height={24}
      />
      <span class="brand">Weftline</span>
      <h1 class="cut">{name}</h1>
      <code class="cut" title={command.join(" ")}>
        {[baseName(program), ...rest].join(" ")}
      </code>
      <ul>{figures.map((figure) => figure && <li key={figure}>{figure}</li>)}</ul>
      {!statisticsOnly && <Zoom />}
      <div class="zoom">
        <button title="Light or dark (T)" onClick={switchTheme}>
          {dark.value ? "Light" : "Dark"}
        </button>
        <button
          aria-label="Help"
          title="Keys and gestures (?)"
          onClick={() => (views.help.value = true)}
        >
          ?
        </button>
      </div>
    </header>
  );
}

function Zoom() {
  const { viewport } = useSession();
  const { start, end } = viewport.range.value;
  return (
    <div class="zoom">
      <button aria-label="Zoom out" title="Zoom out (S)" onClick={() => viewport.zoom(0.5)}>
        −
      </button>
      <span title="The time on screen">{duration(end - start)}</span>
      <button aria-label="Zoom in" title="Zoom in (W)" onClick={() => viewport.zoom(2)}>
        +
      </button>
      <button title="Show the whole run (0)" onClick={() => viewport.glide(viewport.whole)}>
        Whole run
      </button>
    </div>
  );
}
