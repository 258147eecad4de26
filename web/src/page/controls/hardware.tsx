import { choicesOf, type Entry, nameOf } from "../catalog";
import { Field, Group, Select, TextBox } from "../fields";
import { composed, maxMixed, type Part, partsOf, presetOf } from "../hardware";
import { hasPools, type Inputs, noHardware, noParts, rows } from "../inputs";
import { useSession } from "../session";
import type { InForce } from "./in-force";

/** The layout that suited the old hardware rarely suits the new, so it goes back to the planner. */
const noLayout: Inputs = { tp: undefined, pp: undefined, dp: undefined, replicas: undefined };

/** Another GPU has other links and NICs. */
const usualWiring: Inputs = { link: undefined, nic: undefined, nics: undefined, fabric: undefined };

function inputsOf(parts: Part[]): Inputs {
  const gpus = parts.reduce((sum, [, count]) => sum + count, 0);
  const ids = parts.flatMap(([id, count]) => Array<string>(parts.length > 1 ? count : 1).fill(id));
  return { ...noLayout, gpu: new Set(ids).size === 1 ? ids[0] : ids.join(","), gpus };
}

interface Editor {
  hardware: Inputs;
  edit(changes: Inputs): void;
}

const modelled = (gpus: Entry[]) => choicesOf(gpus.filter((gpu) => !gpu.not_modelled));

function GpuRows({ hardware, edit }: Editor) {
  const gpus = modelled(useSession().planner.catalog.entries.gpus);
  const parts = partsOf(hardware);
  const mixed = parts.length > 1;
  const replaced = (at: number, part: Part) => parts.map((old, index) => (index === at ? part : old));
  const rewire = (next: Part[]) => edit({ ...inputsOf(next), ...usualWiring });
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
            onChange={(next = id) => rewire(replaced(at, [next, count]))}
          />
          <Field label={mixed ? "Per node" : rows.gpus.label}>
            {(box) => (
              <TextBox
                id={box}
                value={count}
                fallback={1}
                accepts={mixed ? listable : undefined}
                onChange={(text = "1") => edit(inputsOf(replaced(at, [id, Number(text)])))}
              />
            )}
          </Field>
          {mixed && (
            <button
              aria-label={`Remove GPU ${at + 1}`}
              onClick={() => rewire(parts.filter((_, index) => index !== at))}
            >
              ×
            </button>
          )}
        </div>
      ))}
      {unused && parts.every(([, count]) => listable(count)) && (
        <button class="link wide" onClick={() => rewire([...parts, [unused[0], 1]])}>
          + Mix in another GPU
        </button>
      )}
    </>
  );
}

/** A preset only fills in the parts, which are always in sight, so no setting is hidden behind its name. */
export function HardwareControls({ deployment }: InForce) {
  const { planner, inputs, change, go } = useSession();
  const { presets, gpus, links, nics, fabrics } = planner.catalog.entries;
  const parts = composed(planner.catalog, inputs);
  // Without counts, the planner takes as many GPUs as the layout needs.
  const pooled = hasPools(inputs);
  const counts = pooled ? undefined : deployment;
  const hardware = { ...parts, gpus: parts.gpus ?? counts?.gpus, boxes: parts.boxes ?? counts?.boxes };
  const edit = (changes: Inputs) => change({ ...noParts, ...hardware, ...changes });
  const select = (name: "link" | "nic" | "fabric", entries: typeof links, fallback: string) => (
    <Select
      wide={name === "fabric"}
      label={rows[name].label}
      value={hardware[name]}
      choices={choicesOf(entries)}
      fallback={fallback}
      onChange={(value) => edit({ [name]: value })}
    />
  );
  const count = (name: "gpus" | "boxes" | "nics", fallback: string, also: Inputs = {}) => (
    <Field label={rows[name].label}>
      {(id) => (
        <TextBox
          id={id}
          value={hardware[name]}
          fallback={fallback}
          onChange={(text) => edit({ ...also, [name]: text === undefined ? undefined : Number(text) })}
        />
      )}
    </Field>
  );
  const preset =
    pooled && !hardware.boxes ? undefined : presetOf(planner.catalog, { ...hardware, preset: inputs.preset });
  return (
    <Group title="Hardware">
      <Select
        wide
        label={rows.preset.label}
        value={preset}
        choices={choicesOf(presets)}
        fallback={preset ? undefined : "Your own"}
        onChange={(next) => next && go({ ...noHardware, preset: next })}
      />
      {pooled ? (
        <div class="part wide">
          <Select
            label={rows.gpu.label}
            value={hardware.gpu}
            choices={modelled(gpus)}
            onChange={(gpu) => edit({ ...usualWiring, gpu })}
          />
          {count("gpus", "usual")}
        </div>
      ) : (
        <GpuRows hardware={hardware} edit={edit} />
      )}
      <div class="part wide">
        {select("link", links, deployment?.link && !hardware.link ? nameOf(links, deployment.link) : "The GPU's usual")}
        {count("boxes", pooled ? "auto" : "1", noLayout)}
      </div>
      {(pooled || (hardware.boxes ?? 1) > 1) && (
        <>
          <div class="part wide">
            {select("nic", nics, "Usual")}
            {count("nics", "auto")}
          </div>
          {select("fabric", fabrics, "Usual")}
        </>
      )}
    </Group>
  );
}
