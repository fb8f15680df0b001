import { useSignal } from "@preact/signals";
import { cumsum } from "d3-array";
import { Sized } from "../charts/Chart";
import { FlamePlot, type Frame } from "../charts/FlamePlot";
import { DARK_INK, functionFill } from "../colours";
import type { Blame } from "../data/replies";
import { percent, plural } from "../format";
import { Meter } from "../panels/Meter";
import { usePaging } from "../panels/paging";
import { useSession } from "../state/session";
import { theme } from "../theme";
import { SamplePanel } from "./SamplePanel";

const CHOSEN_FILL = "#f7c13e";

/** Samples by function, and by call path. */
export function Code() {
  const { blamed } = useSession().views;
  const focus = useSignal<Frame["key"][]>([]);
  const chosen = blamed.value?.id === undefined ? blamed.value?.name : undefined;
  const choose = (name: string) => (blamed.value = name === chosen ? null : { name });
  const root = blamed.value?.id === undefined ? "All samples" : blamed.value.name;
  const framesOf = ({ paths, functions, samples }: Blame) =>
    paths.map(([parent, place, own, total], path): Frame => {
      const name = path === 0 ? root : (functions[place]?.name ?? "");
      const fill = name === chosen ? CHOSEN_FILL : functionFill(name);
      const share = (count: number) => `${plural(count, "sample")}, or ${percent(count / samples)}`;
      const look = () => ({
        name,
        ...(path === 0
          ? { fill: theme.value.rule, ink: theme.value.ink }
          : { fill, ink: DARK_INK }),
        say: () => [name, `In all ${share(total)}`, `Itself ${share(own)}`],
        choose: () => path > 0 && choose(name),
      });
      return { parent, key: name, total, look };
    });
  const controls = focus.value.length > 0 && (
    <button onClick={() => (focus.value = [])}>Zoom out</button>
  );
  return (
    <SamplePanel name="code" controls={controls}>
      {(blame) => (
        <>
          <Functions {...{ blame, chosen, choose }} />
          <Sized>
            {(size) => (
              <FlamePlot
                {...size}
                label="Sampled call paths"
                frames={framesOf(blame)}
                focus={focus}
              />
            )}
          </Sized>
        </>
      )}
    </SamplePanel>
  );
}

interface Props {
  blame: Blame;
  chosen: string | undefined;
  choose: (name: string) => void;
}

function Functions({ blame: { functions, samples }, chosen, choose }: Props) {
  const [paging, running] = [usePaging(functions), cumsum(functions, (it) => it.own)];
  return (
    <div class="body">
      <table class="sorted" aria-label="Functions">
        <thead>
          <tr>
            <th>Function</th>
            <th class="share">Self</th>
            <th>Running</th>
            <th>Inclusive</th>
          </tr>
        </thead>
        <tbody>
          {paging.rows.map(({ name, own, inclusive }, place) => (
            <tr key={name} aria-current={name === chosen}>
              <td class="words">
                <button class="figure-link" title={name} onClick={() => choose(name)}>
                  {name}
                </button>
              </td>
              <td>
                <Meter share={own / samples} fill="var(--accent)" />
              </td>
              <td>{percent((running[place] ?? 0) / samples)}</td>
              <td>{percent(inclusive / samples)}</td>
            </tr>
          ))}
        </tbody>
      </table>
      {paging.more}
    </div>
  );
}
