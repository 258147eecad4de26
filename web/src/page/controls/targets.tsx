import { Card } from "../../ui/layout";
import type { Recommendation } from "../answers";
import { CheckField, Field, NumberField, ScaledField, TextBox } from "../fields";
import { converses, type Inputs, levers, rows } from "../inputs";
import { useSession } from "../session";

const exampleRate = 20;
const exampleTargets = { ttft_ms: 1000, tpot_ms: 50 };

/** The planner has no default rate or target, so the view opens on an example of each. */
export function withDemand(inputs: Inputs): Inputs {
  const targeted = (inputs.ttft_ms ?? inputs.tpot_ms ?? inputs.e2e_ms) !== undefined;
  return { ...inputs, concurrency: undefined, rate: inputs.rate ?? exampleRate, ...(!targeted && exampleTargets) };
}

export function Rate() {
  const { inputs, change } = useSession();
  const store = (text?: string) => change({ concurrency: undefined, rate: Number(text ?? exampleRate) });
  return (
    <Field label={converses(inputs) ? "Conversations a second" : "Requests a second"}>
      {(id) => <TextBox id={id} value={withDemand(inputs).rate} fallback={exampleRate} onChange={store} />}
    </Field>
  );
}

const latencies = ["ttft_ms", "tpot_ms", "e2e_ms"] as const;

export function Targets({ inForce }: { inForce?: Recommendation["targets"] }) {
  const { inputs, change } = useSession();
  const { ttft_ms, tpot_ms, e2e_ms } = withDemand(inputs);
  const targets: Record<string, number | undefined> = { ttft_ms, tpot_ms, e2e_ms };
  const store = (name: string, text?: string) =>
    change({ ...targets, [name]: text === undefined ? undefined : Number(text) });
  return (
    <Card
      title="Targets"
      note="Attainment is the share of requests that must meet every target, and headroom is capacity kept spare. The budget covers the GPUs and their hosts, times the PUE (the facility's overhead for cooling and the like)."
    >
      <div class="boxes targets">
        {latencies.map((name) => (
          <Field label={rows[name].label}>
            {(id) => <TextBox id={id} value={targets[name]} fallback="any" onChange={(text) => store(name, text)} />}
          </Field>
        ))}
        <ScaledField unit="%" name="attainment" fallback={inForce?.attainment} />
        <ScaledField unit="%" name="headroom" fallback={inForce?.headroom} />
        <ScaledField unit="kW" name="power_budget" />
        <NumberField name="pue" fallback={1} />
        <NumberField name="host_power" fallback="if unknown" />
      </div>
      <div class="levers" role="group" aria-label="Also search">
        <span class="note">Also search</span>
        {levers.map((lever) => (
          <CheckField name={`any_${lever}`} />
        ))}
      </div>
    </Card>
  );
}
