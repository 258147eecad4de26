import type { ComponentChildren } from "preact";
import type { Workload } from "../answers";
import { Field, NumberField, Select, TextBox } from "../fields";
import { converses } from "../inputs";
import { useSession } from "../session";

const shortestLog2 = 5;
const stepsPerDoubling = 4;

function Load({ inForce }: { inForce?: Workload }) {
  const { inputs, change } = useSession();
  const name = inputs.rate === undefined ? "concurrency" : "rate";
  return (
    <div class="load">
      <Field label="Load">
        {(id) => (
          <TextBox
            id={id}
            value={inputs[name]}
            fallback={inForce?.concurrency ?? 1}
            onChange={(text = String(inForce?.concurrency ?? 1)) => change({ [name]: Number(text) })}
          />
        )}
      </Field>
      <Select
        label="Counted as"
        value={name}
        choices={[
          ["concurrency", converses(inputs) ? "conversations open" : "requests at once"],
          ["rate", converses(inputs) ? "conversations/s" : "requests a second"],
        ]}
        onChange={(next) =>
          change(
            next === "rate"
              ? { rate: 1, concurrency: undefined }
              : { rate: undefined, replicas: undefined, concurrency: 32 },
          )
        }
      />
    </div>
  );
}

/** The lengths and the load, which every view shares. Children take the place of the load. */
export function WorkloadBar(props: { inForce?: Workload; longestRequest?: number; children?: ComponentChildren }) {
  const { inputs, change } = useSession();
  const { inForce: workload, children } = props;
  const longestPrompt = workload && props.longestRequest ? props.longestRequest - workload.output_len : 2 ** 20;
  const context = inputs.input_len ?? workload?.new_input_len ?? 256;
  return (
    <section class="card workload" aria-label="Workload">
      <div class="cursor">
        <NumberField
          name="input_len"
          label={converses(inputs) ? "New tokens a turn" : undefined}
          fallback={workload?.new_input_len ?? "default"}
        />
        <input
          type="range"
          aria-label="Prompt length"
          aria-valuetext={`${context} tokens`}
          min={shortestLog2}
          max={Math.ceil(Math.log2(longestPrompt) * stepsPerDoubling) / stepsPerDoubling}
          step={1 / stepsPerDoubling}
          value={Math.log2(context)}
          onInput={(event) =>
            change({ input_len: Math.min(longestPrompt, Math.round(2 ** event.currentTarget.valueAsNumber)) })
          }
        />
      </div>
      <NumberField name="output_len" fallback={workload?.output_len ?? "default"} />
      {children ?? <Load inForce={workload} />}
    </section>
  );
}
