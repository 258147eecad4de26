import { useState } from "preact/hooks";
import { failed } from "../answers";
import { engines } from "../catalog";
import { CheckField, Group, NumberField, Select, SelectField, UnlessSearched } from "../fields";
import { composed, gpuIds } from "../hardware";
import { isSearched, rows } from "../inputs";
import { useSession } from "../session";
import { HardwareControls } from "./hardware";
import type { InForce } from "./in-force";
import { ModelControls } from "./model";
import { LayoutControls } from "./pools";
import { PriceControls } from "./prices";

function EngineControls({ deployment }: InForce) {
  const { view, inputs, change } = useSession();
  const releases = engines[inputs.engine ?? "vllm"]?.releases ?? [];
  return (
    <Group title="Engine settings">
      <UnlessSearched name="engine">
        <Select
          label={rows.engine.label}
          value={inputs.engine ?? "vllm"}
          choices={Object.entries(engines).map(([key, { name }]) => [key, name])}
          onChange={(engine) => change({ engine, engine_version: undefined })}
        />
      </UnlessSearched>
      {!(view === "recommend" && isSearched(inputs, "engine")) && (
        <SelectField name="engine_version" choices={releases.map((release) => [release, release])} fallback="Default" />
      )}
      <NumberField name="power_limit" fallback="its rating" wide />
      <NumberField name="max_model_len" fallback={deployment?.max_model_len ?? "auto"} />
      <NumberField name="gpu_memory_utilization" fallback={deployment?.gpu_memory_utilization ?? "auto"} />
      <NumberField name="max_num_batched_tokens" fallback={deployment?.max_num_batched_tokens ?? "auto"} />
      <NumberField name="max_num_seqs" fallback={deployment?.max_num_seqs ?? "auto"} />
      <NumberField name="mtp" fallback={deployment?.mtp ?? "auto"} />
      <NumberField name="cuda_graph_gib" fallback="from a log" />
      <NumberField name="api_server_count" fallback={1} />
      <NumberField name="stream_interval" fallback={1} />
      <CheckField name="no_enable_prefix_caching" />
    </Group>
  );
}

function ConversationControls() {
  return (
    <Group title="Conversations">
      <NumberField name="turns" fallback={1} />
      <NumberField name="think_time" fallback={0} />
      <NumberField name="context_len" fallback={0} />
      <NumberField name="burstiness" fallback={1} />
      <NumberField name="prefix_len" fallback={0} />
      <NumberField name="prefix_count" fallback={1} />
    </Group>
  );
}

export function Controls() {
  const { planner, view, inputs } = useSession();
  const [open, setOpen] = useState(false);
  // These views choose the hardware themselves, and an engine's defaults vary with it.
  const searches = view === "compare" || view === "recommend";
  const plan = searches ? undefined : planner.ask("plan", inputs);
  const deployment = !plan || failed(plan) ? undefined : plan.deployment;
  return (
    <aside class={open ? "open" : ""} aria-label="Deployment">
      <button class="unfold" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? "Hide the settings" : "Change model, hardware and settings"}
      </button>
      <ModelControls deployment={deployment} />
      {!searches && <HardwareControls deployment={deployment} />}
      {!searches && <LayoutControls deployment={deployment} />}
      <ConversationControls />
      <EngineControls deployment={deployment} />
      <PriceControls ids={searches ? [] : gpuIds(composed(planner.catalog, inputs))} />
    </aside>
  );
}
