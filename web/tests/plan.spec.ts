import { expect } from "@playwright/test";
import { statSync, writeFileSync } from "node:fs";
import {
  button,
  card,
  colouredPixels,
  copied,
  expectNoSidewaysScroll,
  expectResult,
  exported,
  field,
  flagsOf,
  markup,
  result,
  test,
} from "./support";

const small = { model: "llama-3.1-8b", gpu: "h100-sxm", gpus: 1, concurrency: 8 };
const config = {
  model_type: "llama",
  hidden_size: 2048,
  intermediate_size: 8192,
  num_hidden_layers: 20,
  num_attention_heads: 16,
  num_key_value_heads: 4,
  vocab_size: 50000,
  max_position_embeddings: 16384,
  torch_dtype: "bfloat16",
};
const file = (content: string | Buffer) => ({
  name: "config.json",
  mimeType: "application/json",
  buffer: Buffer.from(content),
});

test("one small file opens on an example, with its error, its charts and commands that repeat it @firefox", async ({
  page,
  open,
  tokwatt,
}) => {
  expect(statSync(tokwatt.path("page.html")).size).toBeLessThan(2e6);
  await open();
  await field(page, "Per kWh").fill("0.3");
  await expect(card(page, "Answer")).toContainText(/tok\/slikely [\d,.]+ to [\d,.]+\stypical error [\d.]+\s%/);
  await expect(card(page, "Memory per GPU")).toContainText(/Weights .*KV cache /);
  await expect(card(page, "Where the time goes")).toContainText(/Memory .*Network .*Overhead .*Compute /);
  await expect(page.locator(".plot")).toHaveCount(6);
  for (const chart of await page.locator(".plot").all()) expect(await colouredPixels(chart)).toBeGreaterThan(200);

  const command = await copied(page, button(page, "Copy the command: Repeat this in a terminal"));
  const plan = tokwatt.shell(command);
  await expectResult(page, plan.serving.output_tokens_per_s);
  await expect(card(page, "Commands")).toContainText(plan.commands.vllm_serve);
  const decode = await exported(page, card(page, "Decode speed in total"));
  expect([...new Set(decode.map((row) => row.Series))].join()).toBe("1,2,4,8,16,32,64,128,256");
});

test("the controls compose what the flags do, and a link carries it", async ({ page, open, tokwatt }) => {
  const expectPlan = (flags: string) =>
    expectResult(page, tokwatt.json("plan", ...flags.split(" ")).serving.output_tokens_per_s);
  await open(small);
  await field(page, "Weights").selectOption("fp8");
  await field(page, "KV cache").selectOption("fp8");
  await field(page, "GPUs per node").fill("2");
  await field(page, "Nodes").fill("2");
  await field(page, "Tensor").fill("4");
  await field(page, "Batched tokens").fill("1024");
  const model = "--model llama-3.1-8b --weights fp8 --kv fp8 --max-num-batched-tokens 1024 --concurrency 8";
  await expectPlan(`${model} --gpu h100-sxm --gpus 2 --boxes 2 --tp 4`);

  await field(page, "Nodes").fill("1");
  await field(page, "GPUs per node").fill("1");
  await button(page, "+ Mix in another GPU").click();
  await field(page, "GPU 2").selectOption("l40s");
  await expectPlan(`${model} --gpu h100-sxm,l40s`);

  const preset = await field(page, "Preset").selectOption({ label: "1 × DGX H200" });
  const link = await copied(page, button(page, "Copy link"));
  await expect(page).toHaveURL(link);
  await page.reload();
  await expectPlan(`${model} --preset ${preset}`);
});

test("one cursor drives every view, by slider, by chart and by keyboard", async ({ page, open }) => {
  await open({ ...small, input_len: 1024 });
  const context = field(page, "Prompt, tokens");
  await page.keyboard.press("Tab");
  await page.keyboard.press("Enter");
  await page.keyboard.press("Tab");
  await expect(context).toBeFocused();
  await page.keyboard.press("Tab");
  for (let step = 0; step < 4; step++) await page.keyboard.press("ArrowRight");
  await expect(context).toHaveValue("2048");

  const chart = card(page, "Prefill speed").locator(".plot");
  await chart.locator("canvas").waitFor();
  for (const key of ["ArrowRight", "ArrowRight"]) await chart.press(key);
  await expect(chart).toContainText(/192 tokens.*tok\/s/);
  await chart.press("Enter");
  await expect(context).toHaveValue("192");
  await chart.locator(".u-over").click();
  const picked = await context.inputValue();
  expect(Number(picked)).toBeGreaterThan(2048);

  await button(page, "Compare").press("Enter");
  await expect(card(page, "Ranking")).toBeVisible();
  await expect(context).toHaveValue(picked);
  await page.goBack();
  await expect(card(page, "Answer")).toBeVisible();
  await expect(context).toHaveValue(picked);
});

test("a model may be typed in, or come from a config.json however it was saved", async ({ page, open, tokwatt }) => {
  const speedOf = (model: string) => tokwatt.json("plan", ...flagsOf({ ...small, model })).serving.output_tokens_per_s;
  await open({ ...small, weights: "int4" });
  await button(page, "Type in").click();
  await field(page, "Parameters").fill("9e9");
  await expectResult(
    page,
    speedOf("parameters=9e9,layers=32,hidden=4096,heads=32,kv_heads=8,head_dim=128,vocab=128000,max_context=32768"),
  );

  for (const [layers, encoding] of [
    [20, "utf8"],
    [24, "utf16le"],
  ] as const) {
    const text = JSON.stringify({ ...config, num_hidden_layers: layers }, null, 2);
    writeFileSync(tokwatt.path("config.json"), text);
    await page
      .locator("input[type=file]")
      .setInputFiles(file(Buffer.from(`\ufeff${text.replaceAll("\n", "\r\n")}`, encoding)));
    await expectResult(page, speedOf("config.json"));
  }
  await page.locator("main").evaluate((main, text) => {
    const dataTransfer = new DataTransfer();
    dataTransfer.items.add(new File([text], "config.json"));
    main.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true }));
  }, JSON.stringify(config));
  writeFileSync(tokwatt.path("config.json"), JSON.stringify(config));
  await expectResult(page, speedOf("config.json"));
});

test("a layout that does not fit offers one that does", async ({ page, open }) => {
  await open({ ...small, model: "llama-3.1-70b" });
  await expect(page.getByRole("alert")).toContainText("It does not fit");
  await expect(card(page, "Memory per GPU")).toContainText("Nothing is left");
  await button(page, /^Use \d/).click();
  await expect(result(page)).toHaveText(/\d/);
});

test("bad links, files and numbers give a message, and markup in them stays text", async ({ page, open, tokwatt }) => {
  await open();
  const alert = page.getByRole("alert");
  for (const [fragment, message] of [
    ["#%E0%A4%A", "not a tokwatt link"],
    ["#v=2", "format 2"],
    ["#v=1&tp=two", "its tp is “two”"],
    ["#v=1&rate=5&replicas=0", "not a count of servers"],
    ["#v=1&prices.b200=abc", "not a price"],
    ["#v=1&__proto__=1", "unknown setting"],
    ["#v=1&view=constructor", "a view that this page does not have"],
  ] as const) {
    await page.goto(tokwatt.url("page.html") + fragment);
    await expect(alert).toContainText(message);
    await expect(result(page)).toHaveText(/\d/);
  }
  for (const view of ["plan", "compare", "recommend", "specs"]) {
    await open({ ...small, view, model: view + markup.replaceAll("=", "") });
    await expect(alert).toContainText(`${view}</script><script>`);
  }

  await open({ ...small, output_len: 300 });
  await field(page, "Answer, tokens").clear();
  await field(page, "Answer, tokens").pressSequentially("1,024");
  await expect(alert).toHaveText(/Not a number.*Still using 300/);
  await field(page, "Answer, tokens").fill("-5");
  await expect(alert).toContainText("“Answer length”");
  await field(page, "Answer, tokens").fill("");
  for (const [content, message] of [
    ['{"hidden_size": ', "config.json"],
    [JSON.stringify({ ...config, hidden_size: markup }), "hidden_size"],
    ["[".repeat(100_000), "config.json"],
    ["", "is empty"],
    [" ".repeat(2 ** 21), "limit of 1 MiB"],
  ] as const) {
    await page.locator("input[type=file]").setInputFiles(file(content));
    await expect(alert.first()).toContainText(message);
  }
});

test("every view fits 390 px, and follows the system's theme until it is switched", async ({ page, open }) => {
  await page.setViewportSize({ width: 390, height: 800 });
  await page.emulateMedia({ colorScheme: "dark" });
  await open();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(17, 19, 23)");
  await button(page, "Switch between light and dark").click();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(246, 245, 242)");
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", "rgb(246, 245, 242)");
  await button(page, /^Change model/).click();
  await expect(field(page, "Weights")).toBeVisible();
  for (const view of await page.locator("nav button").all()) {
    await view.click();
    await expect(view).toHaveAttribute("aria-current", "page");
    await expectNoSidewaysScroll(page);
    const unnamed = await page
      .locator("input, select")
      .evaluateAll(
        (inputs: HTMLInputElement[]) => inputs.filter((input) => !input.ariaLabel && !input.labels?.length).length,
      );
    expect(unnamed).toBe(0);
  }
});

test("conversations show their cached share and what limits them, as the command does", async ({
  page,
  open,
  tokwatt,
}) => {
  await open(small);
  await field(page, "Turns").fill("8");
  await field(page, "Think time, s").fill("15");
  const plan = tokwatt.json("plan", ...flagsOf({ ...small, turns: 8, think_time: 15 }));
  await expectResult(page, plan.serving.later_ttft_ms, "later_ttft_ms");
  await expectResult(page, plan.serving.cached_share, "cached_share");
  await expect(card(page, "Answer")).toContainText(plan.limits[0].message.split(";")[0]);
});

test("the page takes input while a search runs, and shows the newest search's answer", async ({ page, open }) => {
  await open({ model: "qwen3-30b-a3b", view: "recommend", turns: 20, think_time: 10, rate: 5 });
  await expect(page.locator("[aria-busy=true]")).toHaveCount(1);
  await field(page, "Turns").fill("0");
  await expect(page.getByRole("alert")).toContainText("“Turns”");
  await expect(page.locator("[aria-busy=true]")).toHaveCount(0);
});
