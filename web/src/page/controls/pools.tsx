import { Segments } from "../../ui/buttons";
import { CheckField, Field, Group, NumberField, TextBox } from "../fields";
import { composed, hasExpertParallelism, poolValues } from "../hardware";
import { hasPools, noHardware, rows } from "../inputs";
import { useSession } from "../session";
import type { InForce } from "./in-force";

const poolFields = {
  workers: "Workers",
  tp: rows.tp.label,
  pp: rows.pp.label,
  dp: rows.dp.label,
  power_limit: "Limit, W",
};

function Pool({ name }: { name: "prefill" | "decode" }) {
  const { inputs, change } = useSession();
  const items = (inputs[name] ?? "").split(",").filter(Boolean);
  const values = poolValues(inputs[name]);
  const { label } = rows[name];
  function store(key: string, item?: string) {
    const others = items.filter((other) => other.split("=")[0] !== key);
    change({ [name]: [...others, ...(item ? [item] : [])].join(",") || "workers=1" });
  }
  const unshown = items.filter((item) => !Object.hasOwn(poolFields, item.split("=")[0] ?? "") && item !== "ep");
  return (
    <fieldset class="thirds wide">
      <legend>{label}</legend>
      {Object.entries(poolFields).map(([key, text]) => (
        <Field label={text}>
          {(id) => (
            <TextBox
              id={id}
              label={`${label}: ${text}`}
              value={values.get(key)}
              fallback={key === "power_limit" ? inputs.power_limit : 1}
              onChange={(value) => store(key, value && `${key}=${value}`)}
            />
          )}
        </Field>
      ))}
      <label class="check">
        <input
          type="checkbox"
          aria-label={`${label}: ${rows.ep.label}`}
          checked={hasExpertParallelism(values)}
          onChange={(event) => store("ep", event.currentTarget.checked ? "ep" : undefined)}
        />
        Expert
      </label>
      {unshown.map((item) => (
        <button class="link" aria-label={`${label}: undo ${item}`} onClick={() => store(item.split("=")[0] ?? "")}>
          <code>{item}</code> ×
        </button>
      ))}
    </fieldset>
  );
}

export function LayoutControls({ deployment }: InForce) {
  const { planner, inputs, go } = useSession();
  const pooled = hasPools(inputs);
  function switchTo(separate: boolean) {
    if (separate === pooled) return;
    const parts = { ...noHardware, ...composed(planner.catalog, inputs) };
    const { gpus, boxes, tp, pp, dp, ep } = deployment ?? {};
    // Each pool starts as one worker on as much of a node as the server had, and the pools decide the nodes.
    const sharingWeights = (tp ?? Infinity) * (ep ? (dp ?? 1) : 1);
    const worker = `workers=1,tp=${Math.min(sharingWeights, gpus ?? parts.gpus ?? 1)}`;
    const pools = { gpus: undefined, boxes: undefined, prefill: worker, decode: worker };
    go({ ...parts, ...(separate ? pools : { gpus, boxes, tp, pp, dp, ep: ep || undefined }) });
  }
  return (
    <Group title="Parallelism">
      <Segments
        label="Prefill and decode"
        choices={[
          [false, "One pool"],
          [true, "Prefill + decode"],
        ]}
        value={pooled}
        onChange={switchTo}
      />
      {pooled ? (
        <>
          <p class="note wide">
            Prefill workers read prompts, and pass the KV cache to decode workers, which write answers.
          </p>
          <Pool name="prefill" />
          <Pool name="decode" />
        </>
      ) : (
        <>
          <div class="thirds wide">
            <NumberField name="tp" fallback={deployment?.tp} />
            <NumberField name="pp" fallback={deployment?.pp} />
            <NumberField name="dp" fallback={deployment?.dp} />
          </div>
          <CheckField name="ep" />
        </>
      )}
    </Group>
  );
}
