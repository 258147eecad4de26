import { expect } from "@playwright/test";
import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import {
  binary,
  button,
  card,
  colouredPixels,
  copied,
  expectNoSidewaysScroll,
  exported,
  markup,
  root,
  test,
} from "./support";

const captures = ["h100-0.5b-2rps", "h200-7b-20rps"].map((name) => join(root, "examples/captures", name));

test("a run's report gives the verdict first, then charts and tables of the same result @firefox", async ({
  page,
  tokwatt,
}) => {
  const brief = ["--window", 60, "--output-len", 32, "--seed", 1];
  const { levels } = JSON.parse(
    tokwatt.run(["measure", "--demo", "--rate", "10,30", ...brief, "--out", "run", "--json"]).stdout,
  );
  await page.goto(tokwatt.url("run/report.html"));
  await expect(page.locator("main > section").first()).toContainText(/^VerdictSimulated.*Valid/);
  await expect(page.locator("h2")).toContainText([
    "Verdict",
    "Over time",
    "Results",
    "Conditions",
    "Deviations",
    "Provenance",
  ]);
  await expect(page.locator(".plot")).toHaveCount(8);
  for (const chart of await page.locator(".plot").all()) expect(await colouredPixels(chart)).toBeGreaterThan(50);

  const points = await exported(page, card(page, /^Energy per token against rate/));
  expect(
    points.map((row) => ({ value: Number(row["Energy (J/token)"]), low: Number(row.Low), high: Number(row.High) })),
  ).toMatchObject(
    levels.map(
      ({
        energy: {
          j_per_token_at_rate: { value, low, high },
        },
      }: {
        energy: { j_per_token_at_rate: Record<string, number> };
      }) => ({ value, low, high }),
    ),
  );

  const power = page.locator(".plot").first();
  await button(page, "30 req/s").click();
  await page.evaluate(() => new Promise(requestAnimationFrame));
  await power.press("ArrowRight");
  const readout = await power.locator(".readout strong").innerText();
  expect(parseFloat(readout)).toBeGreaterThan(levels[0].warmup.seconds + 3 * 60);

  const conditions = card(page, /^Conditions at 10/);
  await expect(conditions.getByRole("table")).toBeHidden();
  await conditions.locator("summary").press("Enter");
  await expect(conditions.getByRole("table")).toContainText("the warm-up finished");
  expect(await copied(page, button(page, "Copy as Markdown"))).toBe(
    tokwatt.run(["report", "run", "--markdown"]).stdout,
  );
  await page.setViewportSize({ width: 390, height: 800 });
  await expectNoSidewaysScroll(page);
});

test("runs overlay, and each study has its plots", async ({ page, tokwatt }) => {
  const cases: [string[], string[]][] = [
    [
      ["report", ...captures, "--out"],
      ["Power of each run", "Energy per token against rate", "Time per token against throughput"],
    ],
    [["study", "window", ...captures, "--report"], ["Variability against window length"]],
    [["study", "thermal", ...captures, "--report"], ["Settle times"]],
  ];
  for (const [command, charts] of cases) {
    tokwatt.run([...command, "several.html"]);
    await page.goto(tokwatt.url("several.html"));
    for (const title of charts) {
      await expect(card(page, title).locator(".legend li").nth(1)).toBeVisible();
      expect(await colouredPixels(card(page, title))).toBeGreaterThan(20);
    }
  }
});

test("an export holds the small print of its table", async ({ page, tokwatt }) => {
  const { rates } = tokwatt.json("study", "window", captures[1] ?? "", "--report", "window.html");
  await page.goto(tokwatt.url("window.html"));
  const [row] = await exported(page, card(page, "Mean CoV by window length"));
  expect(Number(row?.["15 s, worst placement"])).toBe(rates[0].durations[0].max_cov);

  tokwatt.run(["report", join(root, "examples/runs/h100-vllm-7b"), "--out", "real.html"]);
  await page.goto(tokwatt.url("real.html"));
  const [measured, predicted] = await exported(page, card(page, "The planner beside the measurement"));
  const error = 100 * (Number(predicted?.["Power (W)"]) / Number(measured?.["Power (W)"]) - 1);
  expect(Number(predicted?.["Power, error (%)"])).toBeCloseTo(error, 6);
});

test("what a server or a user wrote stays text, in the page and in CSV", async ({ page, tokwatt }) => {
  // It answers the first requests, so that the run starts, and fails every other one after that.
  let answered = 0;
  const server = createServer((request, response) => {
    const fail = (status: number) =>
      response.writeHead(status).end(JSON.stringify({ error: { message: `broke ${markup}` } }));
    if (request.url === "/v1/models") return void response.end(JSON.stringify({ data: [{ id: `model ${markup}` }] }));
    if (request.url !== "/v1/completions") return void fail(404);
    if (++answered > 8 && answered % 2 === 0) return void fail(500);
    const event = {
      choices: [{ text: "a", finish_reason: "length" }],
      usage: { prompt_tokens: 256, completion_tokens: 1 },
    };
    response
      .writeHead(200, { "content-type": "text/event-stream" })
      .end(`data: ${JSON.stringify(event)}\n\ndata: [DONE]\n\n`);
  }).listen(0, "127.0.0.1");
  await once(server, "listening");
  const flags =
    "--rate 30 --output-len 1 --sensor none --idle 0 --warmup none --ramp 0 --window 1.5 --windows 1 --seed 1 --out =1+1".split(
      " ",
    );
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  await once(
    execFile(binary, ["measure", "--url", url, "--note", `note ${markup}`, ...flags], { cwd: tokwatt.folder }),
    "exit",
  );
  server.close();

  await page.goto(tokwatt.url("=1+1/report.html"));
  await expect(page.locator("h1")).toHaveText(`model ${markup}`);
  await expect(page.locator("main > header")).toContainText(`note ${markup}`);
  await expect(page.locator(".verdict")).toContainText("Not valid");
  await expect(page.locator("main")).toContainText(`broke ${markup}`);
  expect(await copied(page, button(page, "Copy as Markdown"))).not.toMatch(/<(img|script|\/script|!--)/);

  tokwatt.run(["report", "=1+1", captures[0] ?? "", "--out", "both.html"]);
  await page.goto(tokwatt.url("both.html"));
  expect((await exported(page, card(page, "Levels")))[0]?.Level).toBe("'=1+1, 30 req/s");
});
