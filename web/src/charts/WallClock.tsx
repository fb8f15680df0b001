import type { Signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { DARK_INK, functionFill } from "../colours";
import type { WallClock as Reply } from "../data/replies";
import { duration, percent } from "../format";
import { Panel } from "../panels/Panel";
import { useAnswer } from "../state/answer";
import { useSession } from "../state/session";
import { theme } from "../theme";
import { type Size, Sized } from "./Chart";
import { FlamePlot, type Frame } from "./FlamePlot";
import { Empty } from "./marks";

export interface FlameProps {
  controls: ComponentChildren;
  focus: Signal<Frame["key"][]>;
}

const NO_STACK = "(no stack)";
const STATES: Record<string, string> = {
  work: "Running, with no sample",
  wait: "Waiting, as measured",
  io: "I/O, as measured",
  sleep: "Sleeping, as measured",
  preempted: "Ready to run, with no processor",
  unknown: "Not known to have run or waited",
};

/** All of the threads' time by call stack. */
export function WallClock({ controls, focus }: FlameProps) {
  const session = useSession();
  const isSaved = session.source.part !== undefined;
  const question = isSaved ? {} : { ...session.range.value, hide: session.shown.value.hide };
  const reply = useAnswer("wallClock", question)?.reply;
  const all = reply?.paths[0]?.[3] ?? 0;
  const about = [
    isSaved && "all threads",
    reply && all > 0 && `${percent(reply.noStack / all)} has no stack`,
    "double-click to zoom",
  ];
  return (
    <Panel
      name="flame"
      about={about.filter(Boolean).join(" · ")}
      controls={controls}
      whole={isSaved}
    >
      {reply && all === 0 ? (
        <Empty>No thread lives in this range.</Empty>
      ) : (
        reply && <Sized>{(size) => <Plot {...{ ...size, reply, focus }} />}</Sized>
      )}
    </Panel>
  );
}

function Plot({ reply, ...rest }: Size & { reply: Reply } & Pick<FlameProps, "focus">) {
  const { catalog, highlight } = useSession();
  const share = (time: number) =>
    `${duration(time)}, or ${percent(time / (reply.paths[0]?.[3] ?? 0))}`;
  const frames = reply.paths.map(([parent, place, own, total], path): Frame => {
    const [name, state] = (path > 0 && reply.frames[place]) || ["All threads", null];
    const look = () => {
      const call = state === null ? undefined : catalog.states.get(name);
      const isPlain = path === 0 || state !== null || name === NO_STACK;
      const { fill, ink } =
        call ??
        (isPlain
          ? { fill: theme.value.rule, ink: theme.value.ink }
          : { fill: functionFill(name), ink: DARK_INK });
      const more = state
        ? [STATES[state] ?? state]
        : own > 0
          ? [`Itself ${share(own)}, as sampled`]
          : [];
      return {
        ...{ name, fill, ink },
        say: () => [name, `In all ${share(total)}`, ...more],
        choose: () => call && highlight.light({ state: name }),
      };
    };
    return { parent, key: `${state} ${name}`, total, look };
  });
  return <FlamePlot {...rest} label="Flame graph" frames={frames} />;
}
