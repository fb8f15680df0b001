import type { ComponentChildren } from "preact";

interface ChoiceProps<T extends string> {
  label: string;
  /** The text of each value. */
  choices: Partial<Record<T, string>>;
  value: T;
  set: (value: T) => void;
}

export function Choice<T extends string>({ label, choices, value, set }: ChoiceProps<T>) {
  return (
    <select
      aria-label={label}
      title={label}
      value={value}
      onChange={(event) => set(event.currentTarget.value as T)}
    >
      {Object.entries(choices).map(([key, text]) => (
        <option key={key} value={key}>
          {String(text)}
        </option>
      ))}
    </select>
  );
}

interface ToggleProps {
  title: string;
  on: boolean;
  set: (on: boolean) => void;
  children: ComponentChildren;
}

export function Toggle({ title, on, set, children }: ToggleProps) {
  return (
    <button title={title} aria-pressed={on} onClick={() => set(!on)}>
      {children}
    </button>
  );
}

/** A figure that leads to the events behind it. */
export function Figure({
  light,
  children,
}: {
  light: (() => void) | false;
  children: ComponentChildren;
}) {
  if (!light) return <>{children}</>;
  return (
    <button class="figure-link" title="Light these up" onClick={light}>
      {children}
    </button>
  );
}
