import { exact } from "../../ui/numbers";
import { Table } from "../../ui/table";
import { failed } from "../answers";
import { type Catalog, choicesOf, type Entry, entryOf, type FieldInfo, type Kind } from "../catalog";
import { Select, TextBox, useKind } from "../fields";
import { composed, gpuIds, presetOf } from "../hardware";
import { type Inputs, rows, usesConfig, withEntry } from "../inputs";
import { inPageWords, names } from "../messages";
import { useSession } from "../session";
import { doubtsOf, Edits } from "./edits";
import { Problem } from "./problems";
import { SourceLinks } from "./sources";

const descriptive = ["name", "source", "note", "aliases", "like"];

/** A typed-in or dropped model is no catalog entry; "model.FIELD" reaches it all the same. */
const ownModel: Entry = { id: "model", name: "Your model" };

const hasOwnModel = (inputs: Inputs) => usesConfig(inputs) || Boolean(inputs.model?.includes("="));

/** From the inputs and the catalog alone, since a plan that fails names no parts. */
function partInUse(catalog: Catalog, inputs: Inputs, kind: Kind): unknown {
  const { entries } = catalog;
  const hardware = composed(catalog, inputs);
  const gpu = entryOf(entries.gpus, gpuIds(hardware)[0]);
  const node = entryOf(entries.boxes, entryOf(entries.presets, inputs.preset)?.box ?? gpu?.box);
  const nic = entryOf(entries.nics, hardware.nic ?? gpu?.nic ?? node?.nic);
  return {
    models: hasOwnModel(inputs) ? ownModel.id : inputs.model,
    gpus: gpu?.id,
    boxes: node?.id,
    links: hardware.link ?? gpu?.link,
    nics: nic?.id,
    fabrics: hardware.fabric ?? nic?.fabric,
    formats: inputs.weights ?? entryOf(entries.models, inputs.model)?.format,
    presets: presetOf(catalog, inputs),
  }[kind];
}

/** The catalog's figures are printed with commas between thousands, so here they may be typed so. */
const ungrouped = (text: string) => (/^[1-9]\d{0,2}(,\d{3})+(\.\d*)?$/.test(text) ? text.replaceAll(",", "") : text);

function Editor({ entry, field, complaint }: { entry: Entry; field: FieldInfo; complaint?: string }) {
  const { inputs, change } = useSession();
  const key = `${entry.id}.${field.name}`;
  const store = (text?: string) => change({ ...withEntry(inputs, "set", key, text), part: entry.id });
  if (field.type === "flag") {
    return (
      <select
        aria-label={key}
        value={inputs.set?.[key] ?? ""}
        onChange={(event) => store(event.currentTarget.value || undefined)}
      >
        {["", "true", "false"].map((value) => (
          <option value={value}>{value}</option>
        ))}
      </select>
    );
  }
  const words = field.type === "text";
  return (
    <TextBox
      label={key}
      value={inputs.set?.[key]}
      words={words}
      bare={words ? undefined : ungrouped}
      complaint={complaint}
      onChange={store}
    />
  );
}

function Fields({
  entry,
  fields,
  complaints,
}: {
  entry: Entry;
  fields: FieldInfo[];
  complaints: Record<string, string>;
}) {
  const { inputs } = useSession();
  const keyOf = (field: FieldInfo) => `${entry.id}.${field.name}`;
  const published = (field: FieldInfo) => entry[field.name] as string | number | boolean | null | undefined;
  const order = (field: FieldInfo) => (published(field) === null ? 0 : published(field) === undefined ? 2 : 1);
  const shown = (value: ReturnType<typeof published>) =>
    typeof value === "number" ? exact(value) : String(value ?? "–");
  return (
    <Table
      title={entry.name ?? entry.id}
      note={
        <>
          {entry.note} <SourceLinks entry={entry} />
        </>
      }
      rows={fields.filter((field) => !descriptive.includes(field.name)).sort((a, b) => order(a) - order(b))}
      rowKey={keyOf}
      stacks
      columns={[
        {
          label: "Field",
          kind: "long",
          value: (field) => field.name,
          show: (field) => (
            <>
              <code>{field.name}</code>
              <small>{field.help}</small>
            </>
          ),
        },
        {
          label: "In the catalog",
          kind: "long",
          value: (field) =>
            typeof published(field) === "boolean" ? String(published(field)) : (published(field) as string),
          show: (field) =>
            published(field) === null ? (
              <>
                <span class="badge warn">missing</span>
                <small>{entry.unknown?.[field.name]}</small>
              </>
            ) : (
              shown(published(field))
            ),
        },
        {
          label: "Your value",
          value: (field) => inputs.set?.[keyOf(field)],
          show: (field) => <Editor entry={entry} field={field} complaint={complaints[keyOf(field)]} />,
        },
        { label: "Meaning", value: (field) => field.help, csvOnly: true },
        { label: "Why it is missing", value: (field) => entry.unknown?.[field.name], csvOnly: true },
      ]}
    />
  );
}

/** Whatever an edit brings up comes after the table, so that no box moves while it is typed into. */
export function SpecsView() {
  const { planner, inputs, change } = useSession();
  const { catalog } = planner;
  const [kind, kindSwitch] = useKind();
  const listed =
    kind === "models" && hasOwnModel(inputs) ? [ownModel, ...catalog.entries.models] : catalog.entries[kind];
  const entry = entryOf(listed, inputs.part) ?? entryOf(listed, partInUse(catalog, inputs, kind)) ?? listed[0];
  if (!entry) return kindSwitch;

  const plan = planner.ask("plan", inputs);
  const refusal = failed(plan) && plan.error.kind === "input" ? plan.error.message : "";
  const blamed = catalog.fields[kind].find(({ name }) => inputs.set?.[`${entry.id}.${name}`] && names(refusal, name));
  const complaints = {
    ...doubtsOf(catalog, inputs),
    ...(blamed && { [`${entry.id}.${blamed.name}`]: inPageWords(refusal) }),
  };
  return (
    <>
      <div class="card">
        {kindSwitch}
        <Select
          label={rows.part.label}
          value={entry.id}
          choices={choicesOf(listed)}
          onChange={(part) => change({ part })}
        />
      </div>
      <Fields entry={entry} fields={catalog.fields[kind]} complaints={complaints} />
      <Edits />
      {failed(plan) && !blamed && (
        <div class="status">
          <Problem failure={plan} />
        </div>
      )}
    </>
  );
}
