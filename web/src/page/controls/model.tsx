import { Segments } from "../../ui/buttons";
import { type Choice, choicesOf } from "../catalog";
import { CheckField, Field, Group, Select, SelectField, TextBox } from "../fields";
import { FileDrop } from "../files";
import { configName, example, type Inputs, usesConfig, withModel } from "../inputs";
import { useSession } from "../session";
import type { InForce } from "./in-force";

type Origin = "catalog" | "typed" | "config";

const typedExample =
  "parameters=8e9,layers=32,hidden=4096,heads=32,kv_heads=8,head_dim=128,vocab=128000,max_context=32768";

const typedFields = {
  parameters: "Parameters",
  active_parameters: "Active, if MoE",
  layers: "Layers",
  hidden: "Hidden size",
  heads: "Query heads",
  kv_heads: "KV heads",
  head_dim: "Head size",
  vocab: "Vocabulary",
  max_context: "Longest context",
  experts: "Experts",
  experts_per_token: "Experts per token",
};

function originOf(inputs: Inputs): Origin {
  return usesConfig(inputs) ? "config" : inputs.model?.includes("=") ? "typed" : "catalog";
}

/** A model in the command line's flat form: "parameters=8e9,layers=32,...". */
function TypedModel() {
  const { inputs, change } = useSession();
  const values = new Map((inputs.model ?? "").split(",").map((pair) => pair.split("=") as [string, string]));
  function store(name: string, text?: string) {
    // An empty list would no longer be a typed model, and its boxes would go.
    if (text === undefined && values.size === 1 && values.has(name)) values.set(name, "");
    else if (text === undefined) values.delete(name);
    else values.set(name, text);
    change({
      model: [...values]
        .filter(([, value]) => value || values.size === 1)
        .map((pair) => pair.join("="))
        .join(","),
    });
  }
  return (
    <>
      {Object.entries(typedFields).map(([name, label]) => (
        <Field label={label}>
          {(id) => <TextBox id={id} value={values.get(name)} onChange={(text) => store(name, text)} />}
        </Field>
      ))}
    </>
  );
}

export function ModelControls({ deployment }: InForce) {
  const { planner, inputs, go } = useSession();
  const origin = originOf(inputs);
  const origins: [Origin, string][] = [
    ["catalog", "Catalog"],
    ["typed", "Type in"],
  ];
  if (inputs.model_config !== undefined) origins.push(["config", "Your file"]);
  const formats = planner.catalog.entries.formats.map(({ id }): Choice => [id, id.toUpperCase()]);
  const fallback = (name: "weights" | "kv") =>
    deployment && !inputs[name] ? `${deployment[name].toUpperCase()} (auto)` : "Auto";

  function switchTo(next: Origin) {
    if (next === origin) return;
    // The model that the file took the place of is still there to go back to.
    const kept = originOf({ model: inputs.model }) === next ? inputs.model : undefined;
    go(withModel(inputs, { config: undefined, typed: kept ?? typedExample, catalog: kept ?? example.model }[next]));
  }

  return (
    <Group title="Model">
      <Segments<Origin> label="Where the model comes from" choices={origins} value={origin} onChange={switchTo} />
      {origin === "catalog" && (
        <Select
          wide
          label="Model"
          value={inputs.model}
          choices={choicesOf(planner.catalog.entries.models)}
          onChange={(model) => go(withModel(inputs, model))}
        />
      )}
      {origin === "typed" && <TypedModel />}
      {origin === "config" && (
        <p class="wide">
          Using <code>{configName(inputs)}</code>
        </p>
      )}
      <FileDrop kind="model" label="Drop a config.json, or choose one" />
      <SelectField name="weights" choices={formats} fallback={fallback("weights")} />
      <SelectField name="kv" choices={formats} fallback={fallback("kv")} />
      <CheckField name="weight_only" />
    </Group>
  );
}
