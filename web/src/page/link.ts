// A link is a stored format: #v=1&view=compare&model=qwen3-32b&tp=2&set.mfu=0.4. A key left out has the planner's default.
import { type Inputs, isInputName, rows, tableNames } from "./inputs";

export const views = ["plan", "compare", "recommend", "specs", "calibration", "sources"] as const;
export type View = (typeof views)[number];

export interface State {
  view: View;
  inputs: Inputs;
}

const version = "1";

/** Browsers cut off or refuse an address not far beyond this. */
const maxLength = 1e6;

/** Nothing, if a loaded file makes it too long. */
export function fragmentOf({ view, inputs }: State): string | undefined {
  const pairs = new URLSearchParams({ v: version, view });
  for (const [name, value] of Object.entries(inputs)) {
    if (typeof value === "object") for (const [key, text] of Object.entries(value)) pairs.set(`${name}.${key}`, text);
    else if (value !== undefined) pairs.set(name, String(value));
  }
  const fragment = `#${pairs}`;
  return fragment.length > maxLength ? undefined : fragment;
}

function typed(name: string, text: string): string | number | boolean {
  if (!isInputName(name)) throw new Error(`it has an unknown setting, “${name.slice(0, 60)}”`);
  const { type } = rows[name];
  if (type === "text") return text;
  // The planner never sees this one, so it cannot refuse it.
  if (name === "replicas" && !/^[1-9]\d{0,8}$/.test(text))
    throw new Error(`its replicas is “${text.slice(0, 60)}”, which is not a count of servers`);
  if (type === "flag" && (text === "true" || text === "false")) return text === "true";
  if (type === "number" && text.trim() && Number.isFinite(Number(text))) return Number(text);
  throw new Error(
    `its ${name} is “${text.slice(0, 60)}”, which is not ${type === "flag" ? "true or false" : "a number"}`,
  );
}

/** Throws the reason if any part cannot be read: half a link would give another answer than its sender saw. */
export function stateOf(fragment: string): State {
  const pairs = new URLSearchParams(fragment.slice(1));
  const given = pairs.get("v");
  if (given !== version) {
    throw new Error(
      /^\d+$/.test(given ?? "")
        ? `it is in format ${given}, and this page reads format ${version}`
        : "it is not a tokwatt link",
    );
  }
  const view = views.find((name) => name === (pairs.get("view") ?? "plan"));
  if (!view) throw new Error("it names a view that this page does not have");
  const inputs: Inputs = {};
  for (const [name, text] of pairs) {
    const table = tableNames.find((prefix) => name.startsWith(`${prefix}.`));
    if (table === "prices" && !(text.trim() && Number(text) >= 0))
      throw new Error(`its ${name.slice(0, 60)} is “${text.slice(0, 60)}”, which is not a price`);
    if (table) inputs[table] = { ...inputs[table], [name.slice(table.length + 1)]: text };
    else if (name !== "v" && name !== "view") Object.assign(inputs, { [name]: typed(name, text) });
  }
  return { view, inputs };
}
