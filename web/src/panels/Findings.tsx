import { useSignal } from "@preact/signals";
import { type Findings as Found, MAX_EXPLAINED_EVENTS } from "../data/replies";
import { count, duration, percent } from "../format";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { Choice, Toggle } from "./controls";
import { PopButton } from "./PopOut";

/** Why the run was slow, and what a fix would gain. */
export function Findings() {
  const { diagnosis, source } = useSession();
  const [part, found] = [diagnosis.part.value, diagnosis.found];
  return (
    <section class="panel findings" aria-label="Findings">
      <header>
        <h2>Findings</h2>
        {found && (
          <Toggle
            title="Draw the chain of work that decided the run’s length"
            on={diagnosis.showsPath.value}
            set={(on) => (diagnosis.showsPath.value = on)}
          >
            Critical path
          </Toggle>
        )}
        <PopButton panel="findings" />
      </header>
      <div class="body">
        {found && <Report found={found} />}
        {found === null && <p class="remark">This page was saved without findings.</p>}
        {part && found === undefined && <p class="remark">Explaining…</p>}
        {!source.part && <Again />}
      </div>
    </section>
  );
}

/** Offers to explain the range that the statistics are about, if that is another. */
function Again() {
  const { diagnosis, range, catalog } = useSession();
  const [wanted, { events, duration: whole }] = [range.value, catalog.overview];
  if (JSON.stringify(wanted ?? {}) === JSON.stringify(diagnosis.part.value)) return null;
  if (events * (wanted ? (wanted.end - wanted.start) / whole : 1) > MAX_EXPLAINED_EVENTS) {
    return <p class="remark">Zoom in to {count(MAX_EXPLAINED_EVENTS)} events to explain them.</p>;
  }
  return (
    <p>
      <button onClick={() => diagnosis.explain(wanted ?? {})}>
        Explain {wanted ? "this range" : "the whole run"}
      </button>
    </p>
  );
}

function Report({ found }: { found: Found }) {
  const { diagnosis } = useSession();
  const isThinned = diagnosis.showsPath.value && found.legs > found.path.length;
  return (
    <>
      {found.healthy && (
        <p>
          <strong>Healthy.</strong> In {duration(found.duration)}, there is nothing worth fixing.
        </p>
      )}
      {!found.healthy && found.findings.length === 0 && (
        <p>
          <strong>Whether the run could be faster is unknown.</strong> {found.unknowns.join(" ")}
        </p>
      )}
      {found.findings.map((finding, at) => (
        <button
          key={at}
          class="finding"
          aria-pressed={diagnosis.chosen.value === finding}
          onClick={() => diagnosis.choose(finding)}
        >
          <strong>
            A fix would gain {finding.bound && "up to "}
            {duration(finding.gain)} ({percent(finding.gain / found.duration)})
          </strong>
          <span>
            {finding.message
              .split("`")
              .map((part, nth) => (nth % 2 ? <code key={nth}>{part}</code> : part))}
          </span>
          {diagnosis.chosen.value === finding && <em>{finding.advice}</em>}
        </button>
      ))}
      {found.regions.length > 0 && <WhatIf found={found} />}
      {isThinned && (
        <p class="remark">
          The longest {count(found.path.length)} of the path’s {count(found.legs)} stretches are
          drawn.
        </p>
      )}
      {[...(found.findings.length > 0 ? found.unknowns : []), ...found.caveats].map((caveat) => (
        <p key={caveat} class="remark">
          {caveat}
        </p>
      ))}
    </>
  );
}

function WhatIf({ found }: { found: Found }) {
  const { diagnosis } = useSession();
  const tenths = useSignal(10);
  const region = diagnosis.region.value ?? found.regions[0] ?? "";
  const known = useAnswer(
    "whatIf",
    tenths.value === 10 ? null : { ...diagnosis.part.value, region },
  );
  const length = known?.question.region === region ? known.reply[tenths.value] : undefined;
  const outcome = length === undefined ? "" : `, the run takes ${duration(length)}`;
  return (
    <div class="what-if">
      What if
      <Choice
        label="The region to change"
        choices={Object.fromEntries(found.regions.map((name) => [name, name]))}
        value={region}
        set={(name) => (diagnosis.region.value = name)}
      />
      <input
        type="range"
        aria-label="Its time, in tenths"
        min={0}
        max={15}
        value={tenths}
        onInput={(event) => (tenths.value = event.currentTarget.valueAsNumber)}
      />
      <span aria-live="polite">
        At {10 * tenths.value}% of its time{outcome}
      </span>
    </div>
  );
}
