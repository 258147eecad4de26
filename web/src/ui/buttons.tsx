import { useEffect, useState } from "preact/hooks";
import { type CsvCell, csvText } from "./csv";

export function CopyButton(props: {
  label: string;
  name?: string;
  text: () => string;
  quiet?: boolean;
  disabled?: boolean;
}) {
  // A new object each time, so that a second copy starts the timer again.
  const [outcome, setOutcome] = useState<{ text: string }>();
  useEffect(() => {
    const timer = setTimeout(() => setOutcome(undefined), 2000);
    return () => clearTimeout(timer);
  }, [outcome]);
  async function copy() {
    try {
      await navigator.clipboard.writeText(props.text());
      setOutcome({ text: "Copied" });
    } catch {
      setOutcome({ text: "The browser refused to copy" });
    }
  }
  return (
    <button
      class={props.quiet ? "quiet" : ""}
      aria-label={props.name}
      aria-live="polite"
      disabled={props.disabled}
      onClick={copy}
    >
      {outcome?.text ?? props.label}
    </button>
  );
}

export function CsvButton({ title, rows }: { title: string; rows: () => CsvCell[][] }) {
  function download() {
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([csvText(rows())], { type: "text/csv" }));
    link.download = `${
      title
        .toLowerCase()
        .match(/[a-z0-9]+/g)
        ?.join("-") ?? "table"
    }.csv`;
    link.click();
    URL.revokeObjectURL(link.href);
  }
  return (
    <button class="quiet" aria-label={`Export ${title} as CSV`} onClick={download}>
      CSV
    </button>
  );
}

/** One choice among a few, all in sight. */
export function Segments<Value>(props: {
  label: string;
  choices: [Value, string][];
  value: Value;
  onChange: (value: Value) => void;
}) {
  return (
    <div class="segments" role="group" aria-label={props.label}>
      {props.choices.map(([value, label]) => (
        <button aria-pressed={value === props.value} onClick={() => props.onChange(value)}>
          {label}
        </button>
      ))}
    </div>
  );
}
