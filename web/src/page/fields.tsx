// The form controls. Those with a `name` read and write that input.
import type { ComponentChildren, JSX } from "preact";
import { useEffect, useId, useRef, useState } from "preact/hooks";
import { Segments } from "../ui/buttons";
import { type Choice, type Kind, kinds } from "./catalog";
import { type InputName, isSearched, rows } from "./inputs";
import { useSession } from "./session";

export function Field(props: { label: string; wide?: boolean; children: (id: string) => ComponentChildren }) {
  const id = useId();
  return (
    <div class={props.wide ? "field wide" : "field"}>
      <label for={id}>{props.label}</label>
      {props.children(id)}
    </div>
  );
}

/** Only digits with a point or an exponent: "1,024" is a thousand to some people and one to others. */
function isNumber(text: string) {
  return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) && Number.isFinite(Number(text));
}

interface TextBoxProps {
  id?: string;
  label?: string;
  value: string | number | undefined;
  /** What holds while the box is empty. */
  fallback?: string | number | null;
  words?: boolean;
  /** For a limit that the planner cannot check. */
  accepts?: (value: number) => boolean;
  /** Takes out of a number what else may be typed with it, such as a "%". */
  bare?: (text: string) => string;
  /** What is wrong with the value in force. */
  complaint?: string;
  /** Waits for Enter or for focus to leave, for a box that its own answer removes. */
  onCommit?: boolean;
  onChange: (text?: string) => void;
}

/** Takes a number, or with `words` any text. It keeps what is being typed, so that "0." survives the redraw. */
export function TextBox(props: TextBoxProps) {
  const [draft, setDraft] = useState<string>();
  // Back and Forward bring another value, which a draft must not hide.
  useEffect(() => {
    const drop = () => setDraft(undefined);
    addEventListener("hashchange", drop);
    return () => removeEventListener("hashchange", drop);
  }, []);
  const bare = (typed: string) => props.bare?.(typed.trim()) ?? typed.trim();
  const accepts = (text: string) =>
    props.words || text === "" || (isNumber(text) && (props.accepts?.(Number(text)) ?? true));
  const invalid = draft !== undefined && !accepts(bare(draft));
  // The start of a bad entry is a good one: "32,768" must not leave 32 in force.
  const beforeTyping = useRef(props.value);
  const offer = (text: string) =>
    props.onChange((accepts(text) ? text : beforeTyping.current?.toString()) || undefined);
  return (
    <>
      <input
        id={props.id}
        aria-label={props.label}
        aria-invalid={invalid || props.complaint !== undefined}
        inputMode={props.words ? "text" : "decimal"}
        autocomplete="off"
        spellcheck={false}
        value={draft ?? props.value ?? ""}
        placeholder={String(props.fallback ?? "")}
        onInput={({ currentTarget: { value } }) => {
          setDraft(value);
          if (!props.onCommit) offer(bare(value));
        }}
        onChange={({ currentTarget: { value } }) => props.onCommit && accepts(bare(value)) && offer(bare(value))}
        onFocus={() => (beforeTyping.current = props.value)}
        onBlur={() => invalid || setDraft(undefined)}
      />
      {invalid && (
        <small class="complaint" role="alert">
          {isNumber(bare(draft)) ? "Out of range" : "Not a number: use digits and a point"}. Still using{" "}
          {props.value ?? "the default"}.
        </small>
      )}
      {!invalid && props.complaint && (
        <small class="complaint" role="alert">
          {props.complaint}
        </small>
      )}
    </>
  );
}

/** Takes the place of an input's control while Recommend is searching its values. */
export function UnlessSearched(props: { name: InputName; wide?: boolean; children: ComponentChildren }) {
  const { view, inputs } = useSession();
  if (view !== "recommend" || !isSearched(inputs, props.name)) return <>{props.children}</>;
  return (
    <Field label={rows[props.name].label} wide={props.wide}>
      {(id) => <input id={id} disabled value="Searched" />}
    </Field>
  );
}

export function NumberField(props: {
  name: InputName<"number">;
  label?: string;
  fallback?: string | number | null;
  wide?: boolean;
}) {
  const { inputs, change } = useSession();
  const store = (text?: string) => change({ [props.name]: text === undefined ? undefined : Number(text) });
  return (
    <UnlessSearched {...props}>
      <Field label={props.label ?? rows[props.name].label} wide={props.wide}>
        {(id) => <TextBox id={id} value={inputs[props.name]} fallback={props.fallback} onChange={store} />}
      </Field>
    </UnlessSearched>
  );
}

const units = { "%": 0.01, kW: 1000 };

/** For an input that is a fraction or in watts, and is typed in a handier unit. */
export function ScaledField(props: { name: InputName<"number">; unit: keyof typeof units; fallback?: number }) {
  const { name, unit } = props;
  const { inputs, change } = useSession();
  const scaled = (value: number | undefined, factor: number) => value && Number((value * factor).toPrecision(12));
  return (
    <Field label={rows[name].label}>
      {(id) => (
        <TextBox
          id={id}
          value={scaled(inputs[name], 1 / units[unit])}
          fallback={scaled(props.fallback, 1 / units[unit]) ?? "any"}
          bare={(text) => text.replace(new RegExp(`\\s*${unit}$`, "i"), "")}
          onChange={(text) => change({ [name]: text === undefined ? undefined : scaled(Number(text), units[unit]) })}
        />
      )}
    </Field>
  );
}

export function Select(props: {
  label: string;
  value: string | undefined;
  choices: Choice[];
  /** The label of the choice that leaves it to the planner. */
  fallback?: string;
  wide?: boolean;
  onChange: (value?: string) => void;
}) {
  const { value = "", fallback } = props;
  const choices: Choice[] = fallback ? [["", fallback], ...props.choices] : props.choices;
  // A link may name a part by an alias, or one that is not there: show what is in force, not the first choice.
  const listed = choices.some(([choice]) => choice === value);
  return (
    <Field label={props.label} wide={props.wide}>
      {(id) => (
        <select id={id} value={value} onChange={(event) => props.onChange(event.currentTarget.value || undefined)}>
          {!listed && <option value={value}>{value}</option>}
          {choices.map(([choice, label]) => (
            <option value={choice}>{label}</option>
          ))}
        </select>
      )}
    </Field>
  );
}

export function SelectField(props: { name: InputName<"text">; choices: Choice[]; fallback?: string; wide?: boolean }) {
  const { inputs, change } = useSession();
  return (
    <UnlessSearched {...props}>
      <Select
        {...props}
        label={rows[props.name].label}
        value={inputs[props.name]}
        onChange={(value) => change({ [props.name]: value })}
      />
    </UnlessSearched>
  );
}

export function CheckField({ name }: { name: InputName<"flag"> }) {
  const { inputs, change } = useSession();
  return (
    <label class="check wide">
      <input
        type="checkbox"
        checked={inputs[name] ?? false}
        onChange={(event) => change({ [name]: event.currentTarget.checked || undefined })}
      />
      {rows[name].label}
    </label>
  );
}

export function Group(props: { title: string; children: ComponentChildren }) {
  return (
    <details class="group" aria-label={props.title} open>
      <summary>{props.title}</summary>
      <div class="fields">{props.children}</div>
    </details>
  );
}

/** Which of the catalog's lists Specs and Sources show. */
export function useKind(): [Kind, JSX.Element] {
  const { inputs, change } = useSession();
  const choices = Object.entries(kinds) as [Kind, string][];
  const [kind = "gpus"] = choices.find(([one]) => one === inputs.kind) ?? [];
  const choose = (next: Kind) => change({ kind: next, part: undefined });
  return [kind, <Segments label={rows.kind.label} choices={choices} value={kind} onChange={choose} />];
}
