import { type ComponentChildren, render } from "preact";
import { useErrorBoundary } from "preact/hooks";
import { startTheme, toggleTheme } from "./theme";

export type Tone = "plain" | "good" | "bad" | "warn";

export function Masthead({
  name,
  purpose,
  children,
}: {
  name: string;
  purpose?: string;
  children?: ComponentChildren;
}) {
  return (
    <header class="masthead">
      <span class="mark" />
      <p class="name">
        <b>tokwatt</b> <span>{name}</span>
      </p>
      {purpose && <p class="muted about">{purpose}</p>}
      <div class="actions">
        {children}
        <button aria-label="Switch between light and dark" title="Light or dark" onClick={toggleTheme}>
          <svg width="14" height="14" viewBox="0 0 14 14" style="vertical-align: -2px" aria-hidden="true">
            <circle cx="7" cy="7" r="6" fill="none" stroke="currentColor" stroke-width="1.5" />
            <path d="M7 1a6 6 0 0 1 0 12z" fill="currentColor" />
          </svg>
        </button>
      </div>
    </header>
  );
}

export function Card(props: {
  title: string;
  note?: ComponentChildren;
  actions?: ComponentChildren;
  /** Starts with only its title and note in sight. */
  folded?: boolean;
  children: ComponentChildren;
}) {
  if (props.folded) {
    return (
      <details class="card folded" role="region" aria-label={props.title}>
        <summary>
          <h3>{props.title}</h3> <span class="note">{props.note}</span>
        </summary>
        <div class="actions">{props.actions}</div>
        {props.children}
      </details>
    );
  }
  return (
    <section class="card" aria-label={props.title}>
      <header>
        <div>
          <h3>{props.title}</h3>
          {props.note && <p class="note">{props.note}</p>}
        </div>
        <div class="actions">{props.actions}</div>
      </header>
      {props.children}
    </section>
  );
}

/** The command line's messages put commands between backticks. */
export function Prose({ text }: { text: string }) {
  return <>{text.split(/`([^`]+)`/).map((part, index) => (index % 2 ? <code>{part}</code> : part))}</>;
}

export function Notice({ tone = "warn", children }: { tone?: Tone; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "note"}>
      {children}
    </div>
  );
}

/** A headline number, for a list of class `figures`. With `result`, scripts can find it and read it unrounded. */
export function Figure(props: {
  label: string;
  text: string;
  unit: string;
  note?: string;
  result?: string;
  value?: number | null;
}) {
  return (
    <div>
      <dt>{props.label}</dt>
      <dd>
        <span class="value" data-result={props.result} data-value={props.value}>
          {props.text}
        </span>{" "}
        <span class="unit">{props.unit}</span>
        {props.note && <p class="note">{props.note}</p>}
      </dd>
    </div>
  );
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

function Failure({ error }: { error: unknown }) {
  return (
    <main style="padding: 24px">
      <Notice tone="bad">
        This could not be shown: {messageOf(error)} <a href={location.pathname}>Start again</a>
      </Notice>
    </main>
  );
}

function Guard({ children }: { children: ComponentChildren }) {
  const [error] = useErrorBoundary();
  return error ? <Failure error={error} /> : <>{children}</>;
}

/** Shows what `build` makes of the file's payload. Whatever goes wrong leaves a message, never a blank page. */
export async function start(build: (payload: string) => ComponentChildren | Promise<ComponentChildren>) {
  startTheme();
  const root = document.getElementById("app") ?? document.body;
  try {
    // Canvas text does not redraw itself when a font arrives.
    const font = document.fonts.load("12px Inter").catch(() => []);
    const content = await build(document.getElementById("payload")?.textContent ?? "");
    await font;
    render(<Guard>{content}</Guard>, root);
  } catch (error) {
    render(<Failure error={error} />, root);
  }
}
