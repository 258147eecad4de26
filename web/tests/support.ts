import { test as base, expect, type Locator, type Page } from "@playwright/test";
import { spawnSync } from "node:child_process";
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { pathToFileURL } from "node:url";

export const root = resolve("..");
/** Where Firefox saves files. Its driver does not report them, so each worker has its own folder. */
export const downloads = join(root, "build/web/downloads", process.env.TEST_PARALLEL_INDEX ?? "0");
export const binary = process.env.TOKWATT_BINARY ?? join(root, "build", "tokwatt");

/** Text that would run, and leave `window.ran`, wherever it is taken for markup. */
export const markup = `</script><script>ran=1</script><img src=x onerror="ran=1"><!--`;

/** Runs the real binary in a scratch folder. */
export class Tokwatt {
  readonly folder = mkdtempSync(join(tmpdir(), "tokwatt-"));
  readonly catalog: { gpus: { id: string; name: string }[] } = this.json("catalog");

  /** For a caller that compares the exit status with something else. */
  attempt(words: (string | number)[]) {
    return spawnSync(binary, words.map(String), { cwd: this.folder, encoding: "utf8", maxBuffer: 2 ** 26 });
  }

  run(words: (string | number)[], status = 0) {
    const done = this.attempt(words);
    expect(done.status, `${words.join(" ")}\n${done.stderr}`).toBe(status);
    return done;
  }

  json(...words: (string | number)[]) {
    return JSON.parse(this.run([...words, "--json"]).stdout);
  }

  /** The result of a command as the page prints it. */
  shell(command: string) {
    const env = { PATH: `${dirname(binary)}:${process.env.PATH}` };
    const done = spawnSync("sh", ["-c", `${command} --json`], { cwd: this.folder, env, encoding: "utf8" });
    expect(done.status, `${command}\n${done.stderr}`).toBe(0);
    return JSON.parse(done.stdout);
  }

  path(name: string) {
    return join(this.folder, name);
  }

  url(name: string) {
    return pathToFileURL(this.path(name)).href;
  }
}

export type Settings = Record<string, string | number | boolean>;

export const fragmentOf = (settings: Settings) =>
  `#${new URLSearchParams([["v", "1"], ...Object.entries(settings).map(([name, value]) => [name, String(value)])])}`;

/** The same settings as the command line's flags. */
export function flagsOf(settings: Settings): string[] {
  return Object.entries(settings).flatMap(([name, value]) => {
    if (name.startsWith("set.")) return ["--set", `${name.slice(4)}=${value}`];
    return [`--${name.replaceAll("_", "-")}`, ...(value === true ? [] : [String(value)])];
  });
}

interface Fixtures {
  /** Opens the calculator, on its example or on a link. */
  open(settings?: Settings): Promise<void>;
}

/** Every test fails on a console error, an exception, markup that ran, or a request for anything but the file. */
export const test = base.extend<Fixtures, { tokwatt: Tokwatt }>({
  tokwatt: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads a fixture's needs from this pattern.
    async ({}, use) => {
      const tokwatt = new Tokwatt();
      tokwatt.run(["page", "--out", "page.html"]);
      await use(tokwatt);
      rmSync(tokwatt.folder, { recursive: true });
    },
    { scope: "worker" },
  ],
  page: async ({ page }, use) => {
    const faults: string[] = [];
    page.on("console", (message) => ["error", "warning"].includes(message.type()) && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(String(error)));
    page.on("request", (request) => {
      const own =
        /^(data|blob):/.test(request.url()) || (request.isNavigationRequest() && request.url().startsWith("file:"));
      if (!own) faults.push(`requested ${request.url()}`);
    });
    await use(page);
    expect(faults).toEqual([]);
    expect(await page.evaluate(() => "ran" in window || document.images.length > 0)).toBe(false);
  },
  open: async ({ page, tokwatt }, use) => {
    await use(async (settings) => {
      // Firefox's driver waits for ever for a load when only the fragment changes.
      await page.goto("about:blank");
      await page.goto(tokwatt.url("page.html") + (settings ? fragmentOf(settings) : ""));
      await page.locator("main").waitFor();
    });
  },
});

export const phone = { width: 390, height: 800 };

/** Park and Miller's generator. */
export function seeded(seed: number) {
  return <Value>(...choices: Value[]) => choices[(seed = (seed * 48271) % 2147483647) % choices.length] as Value;
}

/** Waits until the page has every answer that it asked for. */
export async function settled(page: Page) {
  await page.waitForFunction(
    () => document.querySelector("main") && !document.querySelector("[aria-busy=true]"),
    null,
    { polling: 25, timeout: 120_000 },
  );
}

export const result = (page: Page, name = "output_tokens_per_s") => page.locator(`[data-result="${name}"]`);
export const card = (page: Page, name: string | RegExp) => page.getByRole("region", { name, exact: true });
export const button = (within: Page | Locator, name: string | RegExp) =>
  within.getByRole("button", { name, exact: true });
export const field = (within: Page | Locator, name: string) => within.getByLabel(name, { exact: true });

export const agree = (a: number, b: number) => Math.abs(a - b) <= 1e-9 * Math.abs(b);

/** Waits for the page to show the command line's figure. */
export async function expectResult(page: Page, expected: number, name?: string) {
  const shown = async () => Number(await result(page, name).getAttribute("data-value"));
  await expect.poll(async () => Math.abs((await shown()) / expected - 1)).toBeLessThanOrEqual(1e-9);
}

/** It watches the clipboard, since a busy machine may miss the button's brief "Copied". */
export async function copied(page: Page, source: Locator): Promise<string> {
  const stale = "nothing copied yet";
  const read = () => page.evaluate(() => navigator.clipboard.readText());
  await page.evaluate((text) => navigator.clipboard.writeText(text), stale);
  await source.click();
  await expect.poll(read).not.toBe(stale);
  return read();
}

async function downloaded(page: Page, link: Locator): Promise<string> {
  if (page.context().browser()?.browserType().name() !== "firefox") {
    const [download] = await Promise.all([page.waitForEvent("download"), link.click()]);
    return readFileSync(await download.path(), "utf8");
  }
  rmSync(downloads, { recursive: true, force: true });
  mkdirSync(downloads, { recursive: true });
  await link.click();
  const saved = () =>
    readdirSync(downloads)
      .filter((name) => name.endsWith(".csv"))
      .map((name) => readFileSync(join(downloads, name), "utf8"));
  await expect.poll(saved).toEqual([expect.stringMatching(/\r\n$/)]);
  return saved().join("");
}

/** The card's CSV export, as a record for each row. */
export async function exported(page: Page, source: Locator): Promise<Record<string, string>[]> {
  const lines = (await downloaded(page, button(source, /as CSV$/))).slice(1).trimEnd().split("\r\n");
  const cellsOf = (line: string) =>
    [...`${line},`.matchAll(/(?:"((?:[^"]|"")*)"|([^,]*)),/g)].map(
      (cell) => cell[1]?.replaceAll('""', '"') ?? cell[2] ?? "",
    );
  const [names = [], ...rows] = lines.map(cellsOf);
  return rows.map((row) => Object.fromEntries(names.map((name, at) => [name, row[at] ?? ""])));
}

export async function expectNoSidewaysScroll(page: Page) {
  await expect
    .poll(() => page.evaluate(() => document.documentElement.scrollWidth - innerWidth))
    .toBeLessThanOrEqual(0);
}

/** How many of the chart's pixels have a colour, as lines do and axes do not. */
export function colouredPixels(chart: Locator): Promise<number> {
  return chart.locator("canvas").evaluate(async (canvas: HTMLCanvasElement) => {
    await new Promise(requestAnimationFrame);
    const { data } = canvas.getContext("2d")?.getImageData(0, 0, canvas.width, canvas.height) ?? { data: [] };
    let count = 0;
    for (let at = 0; at < data.length; at += 4) {
      if (Number(data[at + 3]) < 128) continue;
      const [red = 0, green = 0, blue = 0] = data.slice(at, at + 3);
      if (Math.max(red, green, blue) - Math.min(red, green, blue) > 60) count++;
    }
    return count;
  });
}
