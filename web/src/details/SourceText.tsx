import Prism, { type TokenStream } from "prismjs/components/prism-core";
import "prismjs/components/prism-clike";
import "prismjs/components/prism-c";
import "prismjs/components/prism-cpp";
import "prismjs/components/prism-fortran";
import "prismjs/components/prism-python";
import "prismjs/components/prism-rust";
import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef } from "preact/hooks";
import type { Site, Text } from "../data/replies";
import { useAnswer } from "../state/answer";

Prism.manual = true;

const LANGUAGES: [RegExp, string][] = [
  [/\.c$/, "c"],
  [/\.f(or|\d\d)?$/i, "fortran"],
  [/\.py$/, "python"],
  [/\.rs$/, "rust"],
];

/** Each line as pieces of text. Prism only finds the tokens: its markup is never used. */
export function coloured(lines: string[], file: string): ComponentChildren[][] {
  const grammar =
    Prism.languages[LANGUAGES.find(([ending]) => ending.test(file))?.[1] ?? "cpp"] ?? {};
  const pieces: ComponentChildren[][] = [[]];
  const add = (stream: TokenStream, kind?: string) => {
    if (Array.isArray(stream)) stream.forEach((token) => add(token, kind));
    else if (typeof stream !== "string") add(stream.content, stream.type);
    else {
      stream.split("\n").forEach((text, place) => {
        if (place > 0) pieces.push([]);
        pieces.at(-1)?.push(kind ? <span class={`token-${kind}`}>{text}</span> : text);
      });
    }
  };
  add(Prism.tokenize(lines.join("\n"), grammar));
  return pieces;
}

/** The source around a site, with its line marked. */
export function SourceText({ site }: { site: Site | null | undefined }) {
  const answer = useAnswer(
    "text",
    site?.file && site.line > 0 ? { file: site.file, line: site.line } : null,
  );
  if (!answer) return null;
  const { question, reply } = answer;
  const isShort = question.line >= reply.first + reply.lines.length;
  const why = reply.missing ?? (isShort && "The file under the source root has no such line.");
  return why ? <p class="more">{why}</p> : <Lines text={reply} {...question} />;
}

function Lines({ text, file, line }: { text: Text; file: string; line: number }) {
  const box = useRef<HTMLPreElement>(null);
  const [from, to] = [Math.max(0, line - text.first - 150), line - text.first + 151];
  const lines = useMemo(() => coloured(text.lines.slice(from, to), file), [text, line]);
  useLayoutEffect(() => {
    const marked = box.current?.querySelector<HTMLElement>("[aria-current=true]");
    if (marked) box.current?.scrollTo(0, marked.offsetTop - box.current.clientHeight / 2 + 8);
  }, [lines]);
  return (
    <>
      <pre
        class="source"
        ref={box}
        tabIndex={0}
        aria-label={`Source of ${file}`}
        onKeyDown={(event) => event.key.startsWith("Arrow") && event.stopPropagation()}
      >
        {lines.map((pieces, place) => (
          <code
            key={place}
            data-line={text.first + from + place}
            aria-current={text.first + from + place === line}
          >
            {pieces}
          </code>
        ))}
      </pre>
      {text.newer && <p class="more">This file was changed after the run began.</p>}
    </>
  );
}
