// Seeded walks over whatever controls are on screen. TOKWATT_WALK_STEPS=200 takes longer ones, and
// TOKWATT_WALK_SEED others.
import { expect, type Page } from "@playwright/test";
import {
  agree,
  button,
  card,
  copied,
  expectNoSidewaysScroll,
  phone,
  result,
  seeded,
  settled,
  test,
  type Tokwatt,
} from "./support";

const steps = Number(process.env.TOKWATT_WALK_STEPS ?? 24);
const firstSeed = Number(process.env.TOKWATT_WALK_SEED ?? 0);
type Pick = ReturnType<typeof seeded>;

/** What people type into each kind of box, slips included. */
const typed: [label: RegExp, texts: string[]][] = [
  [/per node|^Nodes|^Tensor|^Pipeline|^Data|^NICs|pool: [WTPD]/i, ["1", "2", "2", "4", "8", "3", ""]],
  [/^Price|^Per (kWh|GPU)/, ["0.25", "3", ""]],
  [/^(Prompt|Answer|Batched|Max model)|, ms$/, ["128", "600", "4096", ""]],
  [/^Attainment/, ["90", "95%"]],
  [/^Power limit|Limit, W/, ["400", "250", ""]],
  [/./, ["1", "2", "0.8", "12", "-1", ""]],
];

/** The kinds of control, the ones that change the hardware most often. */
const controls = [
  "nav button",
  "main :is(.segments, .remedies, .picks-row, .edits) button:enabled",
  "main button.link",
  "main :is(input:not([type]), select)",
  "aside :is(input:not([type=file]), select, .group button)",
  "aside [aria-label=Hardware] :is(input, select, button)",
  "aside :is([aria-label=Hardware], [aria-label=Parallelism], [aria-label=Model]) :is(input:not([type=file]), select)",
];

/** Works one control, and says how. */
async function act(page: Page, pick: Pick): Promise<string> {
  const selector = pick(...controls);
  // Which controls the results hold must not depend on how busy the machine is.
  if (selector.startsWith("main")) await settled(page);
  const candidates = page.locator(selector).filter({ visible: true });
  const count = await candidates.count();
  if (count === 0) return act(page, pick);
  const control = await candidates.nth(pick(...Array(count).keys())).elementHandle();
  if (!control) throw new Error("the control has gone");
  const { type, label, options } = await control.evaluate((element: HTMLSelectElement) => ({
    type: element.type as string,
    label: element.ariaLabel ?? element.labels[0]?.textContent ?? element.textContent,
    options: [...(element.options ?? [])].map(({ value }) => value),
  }));
  if (type === "select-one") return `${label}: ${await control.selectOption(pick(...options))}`;
  if (type !== "text") return control.click().then(() => label);
  const text = pick(...(typed.find(([pattern]) => pattern.test(label))?.[1] ?? []));
  await control.fill("");
  await page.keyboard.type(text);
  const kept = await control.evaluate((box: HTMLInputElement) => box === document.activeElement && box.value);
  expect(kept, `typing “${text}” into ${label} keeps the box and its text`).toBe(text);
  // A box keeps a refused entry until it is mended, and no link carries that.
  if (await page.getByText("Still using").count()) await control.fill("");
  await control.evaluate((box: HTMLElement) => box.blur());
  return `${label}: ${text}`;
}

/** Takes one of a refusal's offers. Without any, most steps would leave it refused, so the walk starts again. */
async function recover(page: Page, pick: Pick, restart: () => Promise<void>): Promise<string> {
  const offers = await page.locator(".remedies button").allInnerTexts();
  if (offers.length === 0) return restart().then(() => "start again");
  const offer = pick(...offers);
  await button(page, offer).click();
  return offer;
}

/** All the text, and the state of every control. */
function screenOf(page: Page) {
  return page.locator(".workspace").evaluate((workspace) => {
    const all = <Found extends Element>(selector: string) => [...workspace.querySelectorAll<Found>(selector)];
    const shown = workspace.cloneNode(true) as Element;
    for (const passing of shown.querySelectorAll(".plot, .unfold, option")) passing.remove();
    return {
      text: shown.textContent.split(/(?<=\. )/),
      values: all<HTMLInputElement>("input, select").map((box) => (box.type === "checkbox" ? box.checked : box.value)),
      chosen: all("[aria-pressed=true], [aria-current], tr.chosen").map(({ textContent }) => textContent),
    };
  });
}

/** The command line repeats the plan, and so says what hardware the figures on screen are of. */
async function expectHonestHeading(page: Page, tokwatt: Tokwatt) {
  const { deployment, serving, pools } = tokwatt.shell(await card(page, "Commands").locator("pre").last().innerText());
  expect(agree(Number(await result(page).getAttribute("data-value")), serving.output_tokens_per_s)).toBe(true);
  const heading = await card(page, "Answer").locator("h2").innerText();
  const [, hardware = "", nodes = "1"] = / on (.*?)(?: in (\d+) nodes)?$/.exec(heading) ?? [];
  const counts = [...hardware.matchAll(/(\d+) × /g)].map((count) => Number(count[1]));
  expect(
    counts.reduce((sum, count) => sum + count, 0),
    heading,
  ).toBe(deployment.total_gpus);
  expect(Number(nodes), heading).toBe(pools?.nodes ?? deployment.boxes);
  const planned = tokwatt.catalog.gpus.filter(({ id }) => deployment.gpu.split("+").includes(id));
  const named = hardware.replace(/\d+ × /g, "").split(/ \+ | or /);
  expect(named.sort()).toEqual(planned.map(({ name }) => name.replace(" (one GPU)", "")).sort());
}

const desktop = { width: 1280, height: 900 };
const pools = { prefill: "workers=2,tp=4", decode: "workers=1,dp=4,ep", engine: "sglang", power_limit: 900 };

for (const [where, viewport, start, tag] of [
  ["at desktop width", desktop, { model: "llama-3.1-70b", preset: "2x-rtx-4090", concurrency: 4 }, "@firefox"],
  [
    "at phone width",
    phone,
    { model: "qwen3-8b", gpu: "rtx-4090,rtx-4090,rtx-5090", gpus: 3, pp: 3, rate: 2 },
    "@firefox",
  ],
  ["from pools on a rack", desktop, { model: "qwen3-30b-a3b", gpu: "gb200", rate: 2, ...pools }, ""],
] as const) {
  test(`${where}, the heading's hardware is the plan's and the link gives the same screen ${tag}`, async ({
    page,
    open,
    tokwatt,
    browserName,
  }) => {
    test.setTimeout(steps * 20_000);
    const pick = seeded(firstSeed + viewport.width + browserName.length);
    const receiver = await page.context().newPage();
    for (const tab of [receiver, page]) await tab.setViewportSize(viewport);
    await page.bringToFront();
    async function begin() {
      await open({ view: "plan", ...start });
      if (viewport === phone) await button(page, /^Change model/).click();
    }
    await begin();
    const walked: string[] = [];
    let headings = 0;
    for (let step = 1; step <= steps; step++) {
      const isRefused =
        (await page.locator("[data-message]").count()) && (await page.locator("main h1").textContent()) === "Plan";
      // Every so often, back to where headings are.
      if (step % 6 === 0)
        walked.push(
          await button(page, "Plan")
            .click()
            .then(() => "Plan"),
        );
      else walked.push(isRefused ? await recover(page, pick, begin) : await act(page, pick));
      await test.step(walked.join(" → "), async () => {
        if (await card(page, "Answer").count()) {
          await expectHonestHeading(page, tokwatt);
          headings++;
        }
        // The receiver has to work everything out again, which is most of the test's time.
        if (step % 3 !== 1) return;
        await settled(page);
        await expectNoSidewaysScroll(page);
        const link = await copied(page, button(page, /^(Copy link|Copied)$/));
        await expect(page).toHaveURL(link);
        // Away from the file and back, so that nothing but the link can carry the state.
        await receiver.goto("about:blank");
        await receiver.goto(link);
        await settled(receiver);
        expect(await screenOf(receiver), link).toEqual(await screenOf(page));
        await page.bringToFront();
      });
    }
    expect(headings, walked.join(" → ")).toBeGreaterThan(2);
  });
}
