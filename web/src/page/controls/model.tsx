import { useState } from "preact/hooks";
import { Segments } from "../../ui/buttons";
import { type Choice, choicesOf } from "../catalog";
import { CheckField, Field, Group, Select, SelectField, TextBox } from "../fields";
import { FileDrop } from "../files";
import { example, type Inputs, withModel } from "../inputs";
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

function originOf({ model, model_config }: Inputs): Origin {
  return model_config !== undefined ? "config" : model?.includes("=") ? "typed" : "catalog";
}

/** A model in the command line's flat form: "parameters=8e9,layers=32,...". */
function TypedModel() {
  const { inputs, change } = useSession();
  const values = new Map((inputs.model ?? "").split(",").map((pair) => pair.split("=") as [string, string]));
  function store(name: string, text?: string) {
    if (text === undefined) values.delete(name);
    else values.set(name, text);
    change({ model: [...values].map((pair) => pair.join("=")).join(",") });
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
  const { planner, inputs, change } = useSession();
  const [awaitingFile, setAwaitingFile] = useState(false);
  const origin = awaitingFile ? "config" : originOf(inputs);
  const formats = planner.catalog.entries.formats.map(({ id }): Choice => [id, id.toUpperCase()]);
  const fallback = (name: "weights" | "kv") =>
    deployment && !inputs[name] ? `${deployment[name].toUpperCase()} (auto)` : "Auto";

  function choose(model: Pick<Inputs, "model" | "model_config">) {
    setAwaitingFile(false);
    change(withModel(inputs, model));
  }
  function switchTo(next: Origin) {
    setAwaitingFile(next === "config");
    if (next !== "config" && next !== originOf(inputs))
      choose({ model: next === "typed" ? typedExample : example.model });
  }

  return (
    <Group title="Model">
      <Segments<Origin>
        label="Where the model comes from"
        choices={[
          ["catalog", "Catalog"],
          ["typed", "Type in"],
          ["config", "config.json"],
        ]}
        value={origin}
        onChange={switchTo}
      />
      {origin === "catalog" && (
        <Select
          wide
          label="Model"
          value={inputs.model}
          choices={choicesOf(planner.catalog.entries.models)}
          onChange={(model) => choose({ model })}
        />
      )}
      {origin === "typed" && <TypedModel />}
      {origin === "config" && (
        <FileDrop
          label={
            inputs.model_config ? "Using your config.json. Drop another here" : "Drop a config.json here, or choose one"
          }
          onText={(model_config) => choose({ model_config })}
        />
      )}
      <SelectField name="weights" label="Weights" choices={formats} fallback={fallback("weights")} />
      <SelectField name="kv" label="KV cache" choices={formats} fallback={fallback("kv")} />
      <CheckField name="weight_only" label="Multiply at 16 bits (weight-only)" />
    </Group>
  );
}
