import { duration, percent } from "../format";
import { Figure, Toggle } from "../panels/controls";
import { useSession } from "../state/session";
import { Fact } from "./parts";

/** A thread, and what can be done with its row. */
export function RowDetails({ track: id }: { track: number }) {
  const session = useSession();
  const { catalog, rows, highlight } = session;
  const [track, times] = [catalog.overview.tracks[id], session.threadTimes(id)];
  const process = track && catalog.overview.processes[track.process];
  if (!track || !process) return null;
  const others = [...catalog.overview.tracks.keys()].filter((other) => other !== id);
  return (
    <>
      <dl>
        <Fact name="Program">{process.name || null}</Fact>
        <Fact name="Host">{process.host || null}</Fact>
        <Fact name="Ids">
          process {process.pid}, thread {track.tid}
        </Fact>
        <Fact name="Processors">{catalog.placement(track) || null}</Fact>
        <Fact name="Idle">
          {times && (
            <Figure
              light={() => highlight.light({ track: id, waits: true, ...session.viewport.whole })}
            >
              {duration(times.idle)}, or {percent(times.idle / (times.elapsed || 1))}
            </Figure>
          )}
        </Fact>
        <Fact name="Clock">
          <input
            type="number"
            step="any"
            aria-label="Clock offset in microseconds"
            value={rows.nudgeOf(id) / 1000}
            onChange={(event) => rows.nudge(id, (event.currentTarget.valueAsNumber || 0) * 1000)}
          />{" "}
          µs
        </Fact>
      </dl>
      <p class="buttons">
        <Toggle
          title="Keep it at the top (P)"
          on={rows.pinned.value.has(`t${id}`)}
          set={() => rows.pin([`t${id}`])}
        >
          Pin
        </Toggle>
        <Toggle
          title="Leave it out of the timeline and the statistics (X)"
          on={rows.hidden.value.has(id)}
          set={(on) => rows.hide([id], on)}
        >
          Hide
        </Toggle>
        <button onClick={() => rows.hide(others)}>Hide the others</button>
      </p>
      <p class="more">
        <kbd>[</kbd> and <kbd>]</kbd>, or a drag with Alt, nudge its process’s clock. That moves the
        picture, and no statistic.
      </p>
    </>
  );
}
