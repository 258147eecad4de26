import { defineConfig } from "@playwright/test";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { downloads } from "./tests/support";

/** With none, Playwright starts the browser that it installed. */
function onPath(...names: string[]): string | undefined {
  const folders = (process.env.PATH ?? "").split(delimiter);
  return names.flatMap((name) => folders.map((folder) => join(folder, name))).find((path) => existsSync(path));
}

const chromium = {
  permissions: ["clipboard-read", "clipboard-write"],
  launchOptions: {
    // The shell opens a page in a fraction of the time, having no browser window to draw.
    executablePath: onPath("chromium-headless-shell", "chromium", "google-chrome"),
    args: ["--disable-gpu", "--disable-quic"],
  },
};

const firefox = {
  browserName: "firefox" as const,
  // This channel drives an unpatched Firefox, by WebDriver BiDi.
  channel: onPath("firefox-esr") && "moz-firefox",
  launchOptions: {
    executablePath: onPath("firefox-esr"),
    firefoxUserPrefs: {
      "dom.events.testing.asyncClipboard": true,
      // The panel would take the keyboard from the page.
      "browser.download.alwaysOpenPanel": false,
      "browser.download.folderList": 2,
      "browser.download.dir": downloads,
    },
  },
};

export default defineConfig({
  outputDir: "../build/web/test-results",
  reporter: "list",
  workers: 2,
  fullyParallel: true,
  // Generous, because a busy machine must not fail a test. Speed is the benchmark's business.
  timeout: 300_000,
  expect: { timeout: 30_000 },
  use: {
    actionTimeout: 30_000,
    viewport: { width: 1360, height: 900 },
  },
  projects: [
    { name: "chromium", testDir: "tests", use: chromium },
    { name: "firefox", testDir: "tests", use: firefox, grep: /@firefox/ },
    { name: "speed", testDir: "bench", testMatch: "speed.ts", use: chromium, fullyParallel: false },
    { name: "pictures", testDir: "bench", testMatch: "pictures.ts", use: chromium },
  ],
});
