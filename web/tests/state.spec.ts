// The page names what it computed, keeps what is being looked at, and loses nothing of the user's.
import { expect, type Locator } from "@playwright/test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { button, card, expectResult, exported, field, phone, result, root, settled, test } from "./support";

const heading = (within: Locator) => within.locator("h2");
const constants = readFileSync(join(root, "tests/release/constants.json"), "utf8");
const config = JSON.stringify({
  layers: 20,
  hidden: 2048,
  heads: 16,
  kv_heads: 4,
  head_dim: 128,
  vocab: 50000,
  ffn_width: 8192,
});

function drop(target: Locator, name: string, text: string) {
  return target.evaluate(
    (element, [name = "", text = ""]) => {
      const dataTransfer = new DataTransfer();
      dataTransfer.items.add(new File([text], name));
      element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
    },
    [name, text],
  );
}

test("what does not fit offers narrower weights or more GPUs, and the heading follows @firefox", async ({
  page,
  open,
}) => {
  await open({ model: "qwen3-32b", preset: "2x-rtx-4090", concurrency: 32, input_len: 2048 });
  await expect(page.getByRole("alert")).not.toContainText("--");
  await button(page, "Use 4 GPUs (2 more), as TP 4").press("Enter");
  await expect(heading(card(page, "Answer"))).toHaveText("Qwen3 32B on 4 × GeForce RTX 4090");
  await expect(field(page, "GPUs per node")).toHaveValue("4");
  await expect(field(page, "Preset")).toHaveValue("");
  await expect(page.locator("main")).toBeFocused();
  await page.goBack();
  await expect(button(page, "Use Qwen3 32B AWQ")).toBeVisible();
  await button(page, "Use Qwen3 32B FP8").click();
  await expect(card(page, "Answer")).toContainText(/on 2 × GeForce RTX 4090It fits.*Alone, a request/s);
});

test("a mix that has to grow is planned with the counts in its heading", async ({ page, open, tokwatt }) => {
  await open({ model: "llama-3.1-70b", gpu: "rtx-4090,rtx-4090,rtx-5090", gpus: 3 });
  await button(page, /^Use 8 GPUs/).click();
  await expect(heading(card(page, "Answer"))).toContainText("6 × GeForce RTX 4090 + 2 × GeForce RTX 5090");
  const gpus = [...Array(6).fill("rtx-4090"), "rtx-5090", "rtx-5090"].join();
  await expectResult(
    page,
    tokwatt.json("plan", "--model=llama-3.1-70b", "--gpu", gpus, "--tp=8").serving.power_w,
    "power_w",
  );
});

test("a preset shows its parts, and another GPU drops the old one's link", async ({ page, open }) => {
  await open({ model: "qwen3-8b", gpu: "h100-sxm", gpus: 2 });
  await expect(field(page, "Preset")).toHaveValue("2x-h100-sxm");
  await field(page, "Link in a node").selectOption("nvlink4");
  await field(page, "GPU").selectOption("rtx-4090");
  await expect(field(page, "Link in a node")).toHaveValue("");
  await expect(field(page, "Preset")).toHaveValue("2x-rtx-4090");
  await field(page, "Preset").selectOption("2x-dgx-h200");
  await expect(field(page, "GPU")).toHaveValue("h200-sxm");
  await expect(field(page, "Nodes")).toHaveValue("2");
  await expect(heading(card(page, "Answer"))).toHaveText("Qwen3 8B on 16 × H200 SXM in 2 nodes");
});

test("a pick survives a look at its plan, which has its price and leaves the question alone", async ({
  page,
  open,
}) => {
  const prices = { "prices.h100-sxm": 2.5, "prices.b200": 55, price_per_gpu_hour: 40 };
  await open({ view: "recommend", model: "qwen3-32b", rate: 50, input_len: 2048, ...prices });
  await settled(page);
  await page.locator("[data-pick=least_cost]").click();
  const pick = await page.locator("[data-pick=least_cost]").innerText();
  expect(pick).toContain("H100 SXM");
  await expectResult(page, 2.5 * parseInt(pick), "cost_per_hour");
  const [row] = (await exported(page, card(page, /^Deployments that/))).filter((row) =>
    row.Deployment?.startsWith(pick),
  );
  expect(Number(row?.["Cost (per hour)"])).toBe(2.5 * parseInt(pick));

  await button(page, "Open one server's plan").click();
  await expect(page.getByText(/one of \d+ servers that share 50 req\/s/)).toBeVisible();
  const cost = Number(await result(page, "cost_per_million_tokens").getAttribute("data-value"));
  expect(cost).toBeCloseTo(Number(row?.["Cost (per M tokens)"]), 1);
  await button(page, "Recommend").click();
  await expect(field(page, "Requests a second")).toHaveValue("50");
  await settled(page);
  await expect(card(page, pick)).toBeVisible();
});

test("compare charges each GPU its own price, keeps its ranking on Back, and fits 1280 px", async ({
  page,
  open,
  tokwatt,
}) => {
  await page.setViewportSize({ width: 1280, height: 900 });
  await open({ view: "compare", model: "qwen3-8b", concurrency: 16, price_per_gpu_hour: 2, price_per_kwh: 0.3 });
  await expect(heading(page.locator("main"))).toHaveText("Qwen3 8B at 16 requests at once");
  await field(page, "Price of L40S").fill("0.01");
  await button(page, "Cost").click();
  const [first] = await exported(page, card(page, "Ranking"));
  const flags = "--model qwen3-8b --concurrency 16 --preset 1x-l40s --price-per-gpu-hour 0.01 --price-per-kwh 0.3";
  const { total } = tokwatt.json("plan", ...flags.split(" ")).serving.cost_per_million_tokens;
  expect(Number(first?.["Cost (per M tokens)"])).toBeCloseTo(total, 9);
  const scroller = card(page, "Ranking").locator(".scroller");
  expect(await scroller.evaluate((table) => table.scrollWidth - table.clientWidth)).toBe(0);
  await button(page, /^1 × L40S/).click();
  await expectResult(page, total, "cost_per_million_tokens");
  await page.goBack();
  await expect(button(page, "Cost")).toHaveAttribute("aria-pressed", "true");
});

test("targets are in percent, and a link holds them as fractions", async ({ page, open }) => {
  await open({ view: "recommend", model: "qwen3-0.6b", headroom: 0.07 });
  await expect(field(page, "Headroom, %")).toHaveValue("7");
  await field(page, "Attainment, %").fill("95%");
  await expect(page).toHaveURL(/attainment=0\.95(&|$)/);
  await field(page, "Attainment, %").fill("20");
  await expect(page.getByRole("alert")).toContainText("“Attainment” must be from 50 %");
});

test("a file may be dropped anywhere, is never lost, and a wrong one changes nothing", async ({ page, open }) => {
  await open({ model: "qwen3-8b", gpu: "h100-sxm" });
  await drop(page.locator(".masthead"), "mine.json", config);
  await expect(heading(card(page, "Answer"))).toContainText("mine.json");
  await drop(page.locator("main"), "other.json", '{"a": 1}');
  await expect(page.getByRole("alert")).toContainText("other.json is not a model's config.json");
  await expect(heading(card(page, "Answer"))).toContainText("mine.json");
  await button(page, "Catalog").click();
  await expect(heading(card(page, "Answer"))).toContainText("Qwen3 8B");
  await button(page, "Your file").click();

  await button(page, "Calibration").click();
  const inUse = card(page, "Constants in use");
  await drop(inUse, "h100.json", constants);
  await expect(inUse).toContainText(/h100.json was fitted to Qwen2.5 7B on H\d00 SXM/);
  await expect(card(page, "Measured error")).toContainText("public runs");
  await expect(card(page, "Measured error")).not.toContainText("_");
  await drop(inUse.locator(".drop"), "wrong.json", config);
  await expect(inUse.getByRole("alert")).toContainText("wrong.json is not a constants file");
  await button(inUse, "Fitted to public runs").click();
  await button(inUse, "Your file").click();
  await button(page, "Plan").click();
  await expect(heading(card(page, "Answer"))).toContainText("mine.json");
  await expect(button(page, "Stop using h100.json")).toBeVisible();
});

test("typing a value neither moves its box nor changes the part, and a wrong one is marked there @firefox", async ({
  page,
  open,
}) => {
  await open({ view: "specs", model: "qwen3-32b-fp8", preset: "8x-mi300x", tp: 8 });
  const usable = field(page, "mi300x.usable_gib");
  await usable.focus();
  const place = await usable.boundingBox();
  await page.keyboard.type("191");
  await expect(usable).toHaveValue("191");
  expect(await usable.boundingBox()).toEqual(place);
  await usable.fill("800");
  await expect(page.getByRole("table").getByRole("alert")).toContainText("more than the 192 GB");
  await field(page, "mi300x.bandwidth_gb_per_s").fill("3,350");
  await expect(button(page, "Undo mi300x.bandwidth_gb_per_s")).toContainText("=3350");
  await button(page, "Links").click();
  await expect(field(page, "Part")).toHaveValue("infinity-fabric");

  await open({ view: "calibration", model: "qwen3-8b", gpu: "h100-sxm", "set.mfu": 50 });
  await expect(field(page, "mfu")).toHaveAttribute("aria-invalid", "true");
  await expect(card(page, "Constants").getByRole("alert")).toContainText("mfu");
});

test("on a phone the answer, its warning and the command come before any chart @firefox", async ({ page, open }) => {
  await page.setViewportSize(phone);
  await open({ model: "qwen3-32b-fp8", preset: "2x-rtx-4090", rate: 50 });
  await expect(page.getByText(/^Predicts the speed/)).toBeInViewport();
  await expect(page.getByText("It fits")).toBeInViewport();
  await expect(card(page, "Answer").getByRole("note")).toContainText("grow without bound");
  const cards = () => page.locator("main .card").evaluateAll((all) => all.map((one) => one.ariaLabel));
  expect((await cards()).slice(0, 3)).toEqual(["Workload", "Answer", "Commands"]);

  await open({ view: "recommend", model: "llama-3.1-405b", rate: 2 });
  await settled(page);
  await expect(heading(page.locator("main"))).toHaveText("Llama 3.1 405B at 2 req/s");
  const last = card(page, /^Deployments that/)
    .locator("button.link")
    .last();
  await last.click();
  await expect(card(page, (await last.innerText()).replace("*", ""))).toBeInViewport();
  await open({ view: "specs", model: "qwen3-8b", gpu: "h100-sxm" });
  expect(await page.locator(".scroller").evaluate((table) => table.scrollWidth - table.clientWidth)).toBe(0);
});
