// The screenshots in docs/images: ./dev bench pictures
import { join } from "node:path";
import { root, test } from "../tests/support";

test.use({ deviceScaleFactor: 1.5 });

test("the page", async ({ page, open }) => {
  await page.setViewportSize({ width: 1360, height: 1050 });
  await open();
  await page.locator("canvas").first().waitFor();
  await page.screenshot({ path: join(root, "docs/images/page.png") });
});

test("a report", async ({ page, tokwatt }) => {
  tokwatt.run(["report", join(root, "examples/runs/h100-vllm-7b"), "--out", "report.html"]);
  await page.setViewportSize({ width: 1160, height: 1104 });
  await page.goto(tokwatt.url("report.html"));
  await page.locator("canvas").first().waitFor();
  await page.screenshot({ path: join(root, "docs/images/report.png") });
});
