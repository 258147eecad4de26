import { Card } from "../../ui/layout";
import { nameOf } from "../catalog";
import { Field, Group, TextBox } from "../fields";
import { rows } from "../inputs";
import { useSession } from "../session";

const isPrice = (price: number) => price >= 0 && price <= 1e9;

/** In the catalog's order, which no price changes. */
function GpuPrices({ ids, suffix = "" }: { ids: string[]; suffix?: string }) {
  const { planner, inputs, set } = useSession();
  const { gpus } = planner.catalog.entries;
  return (
    <>
      {gpus
        .filter(({ id }) => ids.includes(id))
        .map(({ id: gpu }) => (
          <Field key={gpu} label={nameOf(gpus, gpu) + suffix} wide>
            {(id) => (
              <TextBox
                id={id}
                label={`Price of ${nameOf(gpus, gpu)}`}
                value={inputs.prices?.[gpu]}
                fallback={inputs.price_per_gpu_hour}
                accepts={isPrice}
                onChange={(text) => set(gpu, text, "prices")}
              />
            )}
          </Field>
        ))}
    </>
  );
}

/** With a box for the own price of each of these GPUs. */
export function PriceControls({ ids }: { ids: string[] }) {
  const { inputs, change } = useSession();
  return (
    <Group title="Prices, in your currency">
      {(["price_per_kwh", "price_per_gpu_hour"] as const).map((name) => (
        <Field label={rows[name].label}>
          {(id) => (
            <TextBox
              id={id}
              value={inputs[name]}
              accepts={isPrice}
              onChange={(text) => change({ [name]: text === undefined ? undefined : Number(text) })}
            />
          )}
        </Field>
      ))}
      <GpuPrices ids={ids} suffix=", its own price for an hour" />
    </Group>
  );
}

export function PriceCard({ ids }: { ids: string[] }) {
  return (
    <Card title="Your prices" note="For one GPU for an hour, in your currency. They hold in every view.">
      <div class="boxes">
        <GpuPrices ids={ids} />
      </div>
    </Card>
  );
}
