import { Segments } from "../../ui/buttons";
import { choicesOf, nameOf } from "../catalog";
import { CheckField, Field, Group, NumberField, Select, SelectField, TextBox } from "../fields";
import { example, type Inputs, noHardware } from "../inputs";
import { useSession } from "../session";
import type { InForce } from "./in-force";

/** The layout that suited the old hardware rarely suits the new, so it goes back to the planner. */
const noLayout: Inputs = { tp: undefined, pp: undefined, dp: undefined };

const maxMixed = 72;

type Part = [id: string, count: number];

/** One id stands for `gpus` of that GPU. Mixed GPUs are listed one by one, as `--gpu a,a,b`. */
export function partsOf({ gpu = "", gpus }: Inputs): Part[] {
  const ids = gpu.split(",");
  if (ids.length === 1) return [[gpu, gpus ?? 1]];
  return [...new Set(ids)].map((id) => [id, ids.filter((other) => other === id).length]);
}

function inputsOf(parts: Part[]): Inputs {
  const gpus = parts.reduce((sum, [, count]) => sum + count, 0);
  const ids = parts.flatMap(([id, count]) => Array<string>(parts.length > 1 ? count : 1).fill(id));
  return { ...noLayout, gpu: new Set(ids).size === 1 ? ids[0] : ids.join(","), gpus };
}

function GpuRows() {
  const { planner, inputs, change } = useSession();
  const gpus = choicesOf(planner.catalog.entries.gpus.filter((gpu) => !gpu.not_modelled));
  const parts = partsOf(inputs);
  const mixed = parts.length > 1;
  const store = (next: Part[]) => change(inputsOf(next));
  const replace = (at: number, part: Part) => store(parts.map((old, index) => (index === at ? part : old)));
  const unused = gpus.find(([id]) => !parts.some(([used]) => used === id));
  const listable = (count: number) => Number.isInteger(count) && count >= 1 && count <= maxMixed;
  return (
    <>
      {parts.map(([id, count], at) => (
        <div class="part wide">
          <Select
            label={mixed ? `GPU ${at + 1}` : "GPU"}
            value={id}
            choices={gpus}
            onChange={(next = id) => replace(at, [next, count])}
          />
          <Field label="Per box">
            {(box) => (
              <TextBox
                id={box}
                value={count}
                fallback={1}
                accepts={mixed ? listable : undefined}
                onChange={(text = "1") => replace(at, [id, Number(text)])}
              />
            )}
          </Field>
          {mixed && (
            <button aria-label={`Remove GPU ${at + 1}`} onClick={() => store(parts.filter((_, index) => index !== at))}>
              ×
            </button>
          )}
        </div>
      ))}
      {unused && parts.every(([, count]) => listable(count)) && (
        <button class="link wide" onClick={() => store([...parts, [unused[0], 1]])}>
          + Mix in another GPU
        </button>
      )}
    </>
  );
}

export function HardwareControls({ deployment }: InForce) {
  const { planner, inputs, change } = useSession();
  const { presets, links, nics, fabrics } = planner.catalog.entries;
  const fromPreset = inputs.preset !== undefined;
  function switchTo(preset: boolean) {
    if (preset === fromPreset) return;
    const { gpu, gpus, boxes } = deployment ?? example;
    const alike = presets.find((entry) => entry.id.includes(gpu?.split("-")[0] ?? "")) ?? presets[0];
    change({ ...noHardware, ...(preset ? { preset: alike?.id } : { gpu, gpus, boxes }) });
  }
  const usualLink = deployment?.link && !inputs.link ? nameOf(links, deployment.link) : "The GPU's usual";
  return (
    <Group title="Hardware">
      <Segments
        label="Where the hardware comes from"
        choices={[
          [false, "Compose"],
          [true, "Preset"],
        ]}
        value={fromPreset}
        onChange={switchTo}
      />
      {fromPreset ? (
        <Select
          wide
          label="Preset"
          value={inputs.preset}
          choices={choicesOf(presets)}
          onChange={(preset) => change({ ...noHardware, preset })}
        />
      ) : (
        <>
          <GpuRows />
          <div class="part wide">
            <SelectField name="link" label="Link in a box" choices={choicesOf(links)} fallback={usualLink} />
            <Field label="Boxes">
              {(id) => (
                <TextBox
                  id={id}
                  value={inputs.boxes}
                  fallback={1}
                  onChange={(text) => change({ ...noLayout, boxes: text === undefined ? undefined : Number(text) })}
                />
              )}
            </Field>
          </div>
          {(inputs.boxes ?? 1) > 1 && (
            <>
              <div class="part wide">
                <SelectField name="nic" label="NIC" choices={choicesOf(nics)} fallback="Usual" />
                <NumberField name="nics" label="NICs" fallback="auto" />
              </div>
              <SelectField wide name="fabric" label="Fabric" choices={choicesOf(fabrics)} fallback="Usual" />
            </>
          )}
        </>
      )}
    </Group>
  );
}

export function LayoutControls({ deployment }: InForce) {
  return (
    <Group title="Parallelism">
      <div class="thirds wide">
        <NumberField name="tp" label="Tensor" fallback={deployment?.tp} />
        <NumberField name="pp" label="Pipeline" fallback={deployment?.pp} />
        <NumberField name="dp" label="Data" fallback={deployment?.dp} />
      </div>
      <CheckField name="ep" label="Expert parallelism" />
    </Group>
  );
}
