import type { Event } from "../data/replies";
import { BY_MEASURE, capital, count } from "../format";
import { StateName } from "../panels/StateName";
import { useSession } from "../state/session";
import { Fact } from "./parts";
import { litPhrase, route } from "./wording";

const GREATEST = { duration: "Longest", latency: "Slowest", size: "Largest", bandwidth: "Fastest" };

/** The greatest of the events that are lit. */
export function LitEvents() {
  const { catalog, highlight, isCoarse } = useSession();
  const [lit, answer] = [highlight.lit.value, highlight.listing.known.value];
  if (!lit || !answer) return null;
  const [{ items, count: all, greatest }, measure] = [
    answer.reply,
    answer.question.measure ?? "duration",
  ];
  const name = ({ span, link }: Event) =>
    span ? (
      <span class="task-name">
        <StateName state={catalog.state(span.region)} />
        <small class="cut">{catalog.trackName(span.track)}</small>
      </span>
    ) : (
      link && route(catalog, link)
    );
  return (
    <>
      <dl>
        <Fact name="What">{capital(litPhrase(catalog, lit))}</Fact>
        <Fact name="Count">
          {count(all)}
          {isCoarse && " of those that this page keeps"}
        </Fact>
      </dl>
      {items.length > 0 && (
        <table aria-label="Lit events">
          <thead>
            <tr>
              <th>{greatest ? GREATEST[measure] : "Some of them"}</th>
              <th>{capital(measure)}</th>
            </tr>
          </thead>
          <tbody>
            {items.map((event, place) => (
              <tr key={place}>
                <td>
                  <button class="jump" onClick={() => void highlight.visit(event)}>
                    {name(event)}
                  </button>
                </td>
                <td>{BY_MEASURE[measure](event.value)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      )}
    </>
  );
}
