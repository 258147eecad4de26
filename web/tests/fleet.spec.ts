// Engines, pools, racks, power limits and the search under a power budget, each against the command line.
import { expect } from "@playwright/test";
import { button, card, colouredPixels, expectResult, exported, field, flagsOf, settled, test } from "./support";

test("an engine and a power limit change the plan, its evidence and its commands @firefox", async ({
  page,
  open,
  tokwatt,
}) => {
  const settings = { model: "qwen3-8b", gpu: "h100-sxm", concurrency: 64 };
  await open({ ...settings, engine_version: "0.10" });
  await field(page, "Engine").selectOption("sglang");
  await field(page, "Power limit, W a GPU").fill("300");
  const plan = tokwatt.json("plan", ...flagsOf({ ...settings, engine: "sglang", power_limit: 300 }));
  await expectResult(page, plan.serving.j_per_token, "j_per_token");
  await expect(card(page, "Answer")).toContainText(`SGLang ${plan.deployment.engine_version} · limited to 300 W`);
  await expect(card(page, "Answer")).toContainText(plan.evidence.summary);
  await expect(card(page, "Commands")).toContainText(plan.commands.power_limit);
  await expect(card(page, "Commands")).toContainText(plan.launch[0].command);
});

test("a rack splits into prefill and decode pools @firefox", async ({ page, open, tokwatt }) => {
  const settings = { model: "deepseek-v3", rate: 20, input_len: 1000, output_len: 100 };
  await open({ ...settings, preset: "gb200-nvl72" });
  await button(page, "Prefill + decode").click();
  await field(page, "Prefill pool: Workers").fill("2");
  await field(page, "Decode pool: Tensor").fill("");
  await field(page, "Decode pool: Data").fill("16");
  await field(page, "Decode pool: Expert parallelism").check();
  const flags = flagsOf({ ...settings, gpu: "gb200", prefill: "workers=2,tp=4", decode: "workers=1,dp=16,ep" });
  const { serving, pools, launch } = tokwatt.json("plan", ...flags);
  await expectResult(page, serving.ttft_ms, "ttft_ms");
  await expect(card(page, "Answer").locator("h2")).toHaveText("DeepSeek-V3 on 24 × GB200 in 6 nodes");
  const stages = await exported(page, card(page, "Pools"));
  expect(Number(stages[0]?.["Capacity (req/s)"])).toBeCloseTo(pools.prefill.max_rate, 6);
  expect(stages.map((stage) => stage["The limit"] === "yes")).toEqual(
    ["prefill", "kv_transfer", "decode"].map((stage) => stage === pools.limited_by),
  );
  await expect(card(page, "Commands").getByText(/^Serve it/)).toHaveCount(launch.length);
  await button(page, "One pool").click();
  await expect(card(page, "Answer").locator("h2")).toHaveText("DeepSeek-V3 on 16 × GB200 in 4 nodes");
});

test("a refusal names its true cause, and offers a pool's remedy in words", async ({ page, open }) => {
  await open({ model: "qwen3-8b", gpu: "h100-sxm", power_limit: 50 });
  await expect(page.getByRole("alert")).toContainText(
    /^This cannot runA power limit of 50 W.*Set “Power limit” to 140/,
  );
  await open({ model: "deepseek-v3", gpu: "h100-sxm", prefill: "workers=1,tp=8", decode: "workers=1,tp=8,pp=2" });
  await button(page, "Use TP 8 × PP 2 for each prefill worker").click();
  await expect(card(page, "Answer").locator("h2")).toHaveText("DeepSeek-V3 on 32 × H100 SXM in 4 nodes");
});

test("a power figure that leaves out the host is marked wherever it is shown", async ({ page, open, tokwatt }) => {
  const settings = { model: "qwen3-8b", rate: 50 };
  const { options } = tokwatt.json("recommend", ...flagsOf(settings), "--goodput", "ttft:1000", "tpot:50");
  const kilowatts = (basis: string): string[] =>
    options
      .filter((option: { facility_basis: string }) => option.facility_basis === basis)
      .map((option: { facility_w: number }) => (option.facility_w / 1000).toFixed(6));
  await open({ ...settings, view: "recommend" });
  const points = await exported(page, card(page, "GPUs against power"));
  const plotted = (series: RegExp) =>
    points
      .filter((point) => series.test(point.Series ?? ""))
      .map((point) => Number(point["Facility power (kW)"]).toFixed(6));
  expect(plotted(/^Host not counted/).length).toBeGreaterThan(0);
  expect(kilowatts("gpus")).toEqual(expect.arrayContaining(plotted(/^Host not counted/)));
  expect(kilowatts("nodes")).toEqual(expect.arrayContaining(plotted(/^(Best|Unbeaten)/)));
  await page
    .getByRole("row")
    .filter({ hasText: /over \d/ })
    .first()
    .getByRole("button")
    .click();
  await expect(page.getByText("Facility power, at least")).toBeVisible();
});

test("a search under a power budget shows its progress, and finds what the command does", async ({
  page,
  open,
  tokwatt,
}) => {
  const settings = { model: "llama-3.1-405b", rate: 10, input_len: 500, output_len: 100, pue: 1.2 };
  const flags = flagsOf({ ...settings, power_budget: "60kW", engine: "any", weights: "any" });
  await open({ ...settings, view: "recommend", any_engine: true, price_per_gpu_hour: 3 });
  await field(page, "Power budget, kW").fill("60 kW");
  await field(page, "Weight formats").check();
  await expect(page.getByText(/Searching: \w/)).toBeVisible();
  const found = tokwatt.json("recommend", ...flags, "--price-per-gpu-hour", 3, "--goodput", "ttft:1000", "tpot:50");
  const lead = found.options[found.answer];
  await settled(page);
  await expect(page.locator("main h2")).toHaveText("Llama 3.1 405B at 10 req/s, within 60 kW");
  await expectResult(page, lead.facility_w, "facility_w");
  expect(lead.lower_precision).toBe(true);
  await expect(page.getByText("Its precision is below the checkpoint's.")).toBeVisible();
  await expect(field(page, "Evidence")).toContainText(lead.evidence.summary);
  await expect(card(page, "Not tried").getByRole("button")).toHaveCount(found.not_tried.length);
  for (const front of ["GPUs against power", "Cost against power"])
    expect(await colouredPixels(card(page, front))).toBeGreaterThan(20);
  const kilowatts = (await exported(page, card(page, /^Deployments that/))).map((row) =>
    Number(row["Facility power (kW)"]),
  );
  expect(Math.max(...kilowatts)).toBeLessThanOrEqual(60);

  await button(page, /^Open .* plan$/).click();
  await expectResult(page, tokwatt.shell(lead.commands.plan).serving.tpot_ms, "tpot_ms");
  // The same question, so its answer is there at once.
  await button(page, "Recommend").click();
  await expect(page.locator("main h1")).toHaveText("Recommend");
  expect(await page.locator("[aria-busy=true]").count()).toBe(0);
  await expectResult(page, lead.facility_w, "facility_w");
});
