import { expect } from "@playwright/test";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expectResult, root, test } from "./support";

const released = (name: string) => readFileSync(join(root, "tests/release", name), "utf8");

test("a link of release 0.1.0 shows what its flags give", async ({ page, tokwatt }) => {
  const links: { link: string; flags: string }[] = JSON.parse(released("links.json"));
  for (const { link, flags } of links) {
    await page.goto(tokwatt.url("page.html") + link);
    await expectResult(page, tokwatt.json("plan", ...flags.split(" ")).serving.tpot_ms, "tpot_ms");
  }
});

test("a link of release 0.1.0 brings its constants file", async ({ page, open, tokwatt }) => {
  await open({ model: "qwen2.5-7b", gpu: "h100-sxm", constants_file: released("constants.json") });
  const flags = ["--model=qwen2.5-7b", "--gpu=h100-sxm", "--constants", join(root, "tests/release/constants.json")];
  await expectResult(page, tokwatt.json("plan", ...flags).serving.tpot_ms, "tpot_ms");
});

test("each view of release 0.1.0 still opens by its name", async ({ page, open }) => {
  for (const view of ["plan", "compare", "recommend", "specs", "calibration", "sources"]) {
    await open({ view, model: "qwen2.5-7b", gpu: "h100-sxm" });
    await expect(page.locator("nav [aria-current]")).toHaveText(new RegExp(view, "i"));
  }
});
