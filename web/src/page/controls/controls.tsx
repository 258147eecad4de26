import { useState } from "preact/hooks";
import { failed } from "../answers";
import { CheckField, Group, NumberField, SelectField } from "../fields";
import type { View } from "../link";
import { useSession } from "../session";
import { HardwareControls, LayoutControls } from "./hardware";
import type { InForce } from "./in-force";
import { ModelControls } from "./model";

const releases = ["0.26", "0.19", "0.15", "0.11", "0.10"];

function EngineControls({ deployment }: InForce) {
  return (
    <Group title="vLLM">
      <NumberField name="max_model_len" label="Max model length" fallback={deployment?.max_model_len ?? "auto"} />
      <NumberField
        name="gpu_memory_utilization"
        label="Memory utilization"
        fallback={deployment?.gpu_memory_utilization ?? "auto"}
      />
      <NumberField
        name="max_num_batched_tokens"
        label="Batched tokens"
        fallback={deployment?.max_num_batched_tokens ?? "auto"}
      />
      <NumberField name="max_num_seqs" label="Max sequences" fallback={deployment?.max_num_seqs ?? "auto"} />
      <NumberField name="mtp" label="MTP depth" fallback={deployment?.mtp ?? "auto"} />
      <NumberField name="cuda_graph_gib" label="CUDA graphs, GiB" fallback="from a log" />
      <NumberField name="api_server_count" label="API servers" fallback={1} />
      <NumberField name="stream_interval" label="Stream interval" fallback={1} />
      <SelectField
        name="engine_version"
        label="Release"
        choices={releases.map((release) => [release, release])}
        fallback="The constants' own"
        wide
      />
      <CheckField name="no_enable_prefix_caching" label="No prefix caching" />
    </Group>
  );
}

function ConversationControls() {
  return (
    <Group title="Conversations">
      <NumberField name="turns" label="Turns" fallback={1} />
      <NumberField name="think_time" label="Think time, s" fallback={0} />
      <NumberField name="context_len" label="Own context, tokens" fallback={0} />
      <NumberField name="burstiness" label="Burstiness" fallback={1} />
      <NumberField name="prefix_len" label="Shared prefix, tokens" fallback={0} />
      <NumberField name="prefix_count" label="Shared prefixes" fallback={1} />
    </Group>
  );
}

export function Controls({ view }: { view: View }) {
  const { planner, inputs } = useSession();
  const [open, setOpen] = useState(false);
  const plan = planner.ask("plan", inputs);
  const deployment = failed(plan) ? undefined : plan.deployment;
  // These views choose the hardware themselves, and vLLM's defaults vary with it.
  const searches = view === "compare" || view === "recommend";
  return (
    <aside class={open ? "open" : ""} aria-label="Deployment">
      <button class="unfold" aria-expanded={open} onClick={() => setOpen(!open)}>
        {open ? "Hide the settings" : "Change model, hardware and settings"}
      </button>
      <ModelControls deployment={deployment} />
      {!searches && <HardwareControls deployment={deployment} />}
      {!searches && <LayoutControls deployment={deployment} />}
      <ConversationControls />
      <EngineControls deployment={searches ? undefined : deployment} />
      <Group title="Prices, in your currency">
        <NumberField name="price_per_kwh" label="Per kWh" />
        <NumberField name="price_per_gpu_hour" label="Per GPU-hour" />
      </Group>
    </aside>
  );
}
