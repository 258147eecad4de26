import { expect } from "@playwright/test";
import { agree, flagsOf, fragmentOf, seeded, type Settings, test } from "./support";

const configurations = 200;

function draw(
  pick: ReturnType<typeof seeded>,
  catalog: Record<string, { id: string; not_modelled?: string }[]>,
): Settings {
  const id = (kind: string) => pick(...(catalog[kind] ?? []).filter((entry) => !entry.not_modelled)).id;
  const sometimes = (settings: Settings) => pick({}, {}, settings);
  return {
    model: id("models"),
    ...pick<Settings>({ preset: id("presets") }, { gpu: id("gpus"), gpus: pick(2, 4, 8, 8), boxes: pick(1, 1, 1, 2) }),
    ...pick<Settings>({}, {}, {}, { pp: 2 }, { dp: 2 }, { ep: true }, { mtp: pick(1, 3) }),
    ...pick<Settings>({ concurrency: pick(1, 7, 64, 300) }, { rate: pick(0.05, 0.7, 4, 30) }),
    input_len: pick(17, 256, 1500, 6000),
    output_len: pick(8, 256, 1000),
    ...sometimes({ weights: pick("fp8", "int4", "nvfp4", "int8") }),
    ...sometimes({ kv: "fp8" }),
    ...sometimes(pick<Settings>({ engine: "sglang" }, { engine: "trtllm" }, { power_limit: 300 })),
    ...sometimes(
      pick<Settings>({ turns: 3, think_time: 5 }, { prefix_len: 900, prefix_count: 40 }, { burstiness: 0.3 }),
    ),
    ...sometimes({ gpu_memory_utilization: pick(0.8, 0.95), max_num_batched_tokens: pick(2048, 16384) }),
    ...sometimes({ price_per_kwh: 0.21, price_per_gpu_hour: 1.9 }),
    ...sometimes(pick<Settings>({ constants: "reference" }, { "set.mfu": 0.41 })),
  };
}

test(`the page and the command line agree to 1e-9 on ${configurations} configurations, and refuse the same others`, async ({
  page,
  open,
  tokwatt,
}) => {
  const catalog = tokwatt.json("catalog");
  const pick = seeded(20261);
  const cases: { settings: Settings; figures?: Record<string, number | null>; refusal: string }[] = [];
  for (let planned = 0; planned < configurations;) {
    const settings = draw(pick, catalog);
    const { status, stdout, stderr } = tokwatt.attempt(["plan", ...flagsOf(settings), "--json"]);
    // Whichever way it went, the page must go the same way.
    if (status !== 0) expect(status, stderr).toBe(2);
    const { serving, memory } = status === 0 ? JSON.parse(stdout) : { serving: undefined, memory: undefined };
    const figures = serving && {
      ...memory,
      ...serving,
      cost_per_million_tokens: serving.cost_per_million_tokens?.total,
    };
    cases.push({ settings, figures, refusal: stderr });
    if (figures) planned++;
  }

  await open();
  const shown = await page.evaluate(
    async (fragments) => {
      const seen = [];
      for (const fragment of fragments) {
        history.replaceState(null, "", fragment);
        dispatchEvent(new HashChangeEvent("hashchange"));
        // Long enough for the figures to change, and too short for a frame, whose charts would take most of the time.
        await Promise.resolve();
        const results = [...document.querySelectorAll<HTMLElement>("[data-result]")];
        seen.push({
          figures: results.map(({ dataset }) => [dataset.result ?? "", dataset.value] as const),
          refusal: document.querySelector<HTMLElement>("[data-message]")?.dataset.message ?? "(none)",
        });
      }
      return seen;
    },
    cases.map(({ settings }) => fragmentOf(settings)),
  );

  const differences = cases.flatMap(({ settings, figures, refusal }, at) => {
    const ours = shown[at] ?? { figures: [], refusal: "(none)" };
    const flags = flagsOf(settings).join(" ");
    if (!figures) return refusal.includes(ours.refusal) ? [] : [`${flags}: "${ours.refusal}" is not "${refusal}"`];
    if (ours.figures.length < 8) return [`${flags}: only ${ours.figures.length} figures`];
    return ours.figures
      .filter(([name, value]) =>
        value === undefined ? figures[name] !== null : !agree(Number(value), Number(figures[name])),
      )
      .map(([name, value]) => `${flags}: ${name} is ${value}, not ${figures[name]}`);
  });
  expect(differences).toEqual([]);
});
