import { expect } from "@playwright/test";
import { join } from "node:path";
import {
  agree,
  button,
  card,
  colouredPixels,
  expectResult,
  exported,
  field,
  flagsOf,
  result,
  root,
  test,
} from "./support";

const model = { model: "llama-3.1-8b", input_len: 512, output_len: 128 };
const small = { ...model, gpu: "h100-sxm", gpus: 1, concurrency: 8 };
// The default constants stand in for this latency.
const unfitted = { constants: "reference" };
const latency = "infinity-fabric.latency_us";

test("compare ranks what the command does, and takes a missing latency in place", async ({ page, open, tokwatt }) => {
  await open({ ...model, ...unfitted, view: "compare" });
  const blocked = card(page, "Blocked").getByRole("row", { name: /MI300X.*missing: latency_us/ });
  await blocked.getByRole("textbox").fill("1.5");
  await blocked.getByRole("textbox").press("Enter");
  await expect(blocked).toHaveCount(0);

  await button(page, /^All \d+ layouts/).click();
  const shown = (await exported(page, card(page, "Ranking"))).map((row) => Number(row["Total output (tok/s)"]));
  const { rows, workload } = tokwatt.json("compare", ...flagsOf({ ...model, ...unfitted, [`set.${latency}`]: 1.5 }));
  const expected = rows
    .filter((row: { status: string }) => row.status === "ok")
    .map((row: Record<string, number>) => row.output_tokens_per_s);
  await expect(field(page, "Load")).toHaveAttribute("placeholder", String(workload.concurrency));
  expect(shown.length).toBeGreaterThan(50);
  expect(shown.map((value, at) => agree(value, expected[at]))).toEqual(expected.map(() => true));

  await button(page, "Best of each preset").click();
  await button(page, "Energy").click();
  const [best, ...others] = await exported(page, card(page, "Ranking"));
  const energies = others.map((row) => Number(row["Energy (J/token)"] || Infinity));
  expect(Number(best?.["Energy (J/token)"])).toBeLessThanOrEqual(Math.min(...energies));
  await button(page, `${best?.Preset}${best?.["Outside the calibration"] ? "*" : ""}`).click();
  await expectResult(page, Number(best?.["Energy (J/token)"]), "j_per_token");
});

test("recommend picks what the command does, at the user's targets and prices", async ({ page, open, tokwatt }) => {
  await open({ ...model, view: "recommend" });
  await expect(button(page, /^Least cost/)).toBeDisabled();
  await field(page, "Requests a second").fill("90");
  await field(page, "First token, ms").fill("400");
  await field(page, "Price of H100 SXM").fill("2.5");
  const { picks, options } = tokwatt.json(
    "recommend",
    ...flagsOf({ ...model, rate: 90, price: "h100-sxm=2.5" }),
    "--goodput",
    "ttft:400",
    "tpot:50",
  );
  for (const name of ["fewest_gpus", "least_energy", "least_cost"]) {
    const option = options[picks[name]];
    await expect(page.locator(`[data-pick=${name}]`)).toHaveText(
      `${option.total_gpus} × ${option.gpu_name.replace(" (one GPU)", "")}`,
    );
    await page.locator(`[data-pick=${name}]`).click();
    await expectResult(page, option.max_rate, "max_rate");
    await expect(card(page, "Commands")).toContainText(option.launch[0].command);
    await expect(card(page, "Commands")).toContainText(option.commands.measure);
  }
  expect(await colouredPixels(card(page, "GPUs against power"))).toBeGreaterThan(20);

  await field(page, "Per token, ms").fill("0.01");
  await expect(page.getByRole("alert")).toContainText("Nothing in the catalog meets");
  await field(page, "Per token, ms").fill("50");
  await button(page, "Open one server's plan").click();
  const { plan } = options[picks.least_cost];
  const given = Object.entries(plan).filter(([, value]) => value !== null && value !== false);
  const flags = flagsOf({ ...model, ...(Object.fromEntries(given) as typeof model) });
  await expectResult(page, tokwatt.json("plan", ...flags).serving.tpot_ms, "tpot_ms");
});

test("specs fills a missing value, and an edit can be undone", async ({ page, open, tokwatt }) => {
  const settings = { ...small, ...unfitted, gpu: "mi300x", gpus: 2 };
  await open({ ...settings, view: "specs" });
  await expect(page.getByRole("alert")).toContainText("missing: latency_us");
  await button(page, "Links").click();
  await field(page, "Part").selectOption("infinity-fabric");
  await page.getByRole("table").getByLabel(latency).fill("2");
  await expect(page.getByRole("alert")).toHaveCount(0);
  await button(page, "Plan").click();
  await expectResult(
    page,
    tokwatt.json("plan", ...flagsOf({ ...settings, [`set.${latency}`]: 2 })).serving.output_tokens_per_s,
  );
  await button(page, `Undo ${latency}`).click();
  await expect(result(page)).toHaveCount(0);
});

test("calibration follows each constant, and loads a file from calibrate", async ({ page, open, tokwatt }) => {
  await open({ ...small, view: "calibration" });
  await expect(card(page, "Measured error")).toContainText("Time per token");
  await button(page, "Reference calculator").click();
  const modelled = async () =>
    (await exported(page, card(page, "Calibration points"))).map((row) => Number(row["Modelled (tok/s)"]));
  const before = await modelled();
  const { points } = tokwatt.json("calibrate", "--constants", "reference");
  expect(before.map((value, at) => agree(value, points[at].modelled))).toEqual(Array(13).fill(true));
  await field(page, "bandwidth_fraction").fill("0.4");
  expect((await modelled())[0]).toBeLessThan(0.7 * Number(before[0]));
  await field(page, "bandwidth_fraction").fill("-1");
  await expect(page.getByRole("alert")).toContainText("bandwidth_fraction");
  await field(page, "bandwidth_fraction").fill("");

  tokwatt.run([
    "calibrate",
    join(root, "examples/captures/h200-7b-20rps"),
    "--model",
    "qwen2.5-7b",
    "--gpu",
    "h200-sxm",
    "--out",
    "own.json",
  ]);
  await page.locator("main input[type=file]").setInputFiles(tokwatt.path("own.json"));
  await expect(button(page, "Your file")).toHaveAttribute("aria-pressed", "true");
  await button(page, "Plan").click();
  await expectResult(
    page,
    tokwatt.json("plan", ...flagsOf({ ...small, constants: "own.json" })).serving.output_tokens_per_s,
  );
});

test("sources lists every part with where its figures come from", async ({ page, open, tokwatt }) => {
  const catalog = tokwatt.json("catalog");
  await open({ ...small, view: "sources" });
  for (const kind of ["GPUs", "Models", "Links"]) {
    await button(page, kind).click();
    const sources = catalog[kind.toLowerCase()].map((entry: { source: string }) => entry.source);
    expect((await exported(page, card(page, "Sources"))).map((row) => row.Source)).toEqual(sources);
    await expect(card(page, "Sources").getByRole("link").first()).toHaveAttribute("href", /^https:/);
  }
});
