// Bundles one self-contained HTML file: node bundle.js report|page FOLDER.
// The page takes planner.js and planner.wasm from FOLDER, where the result goes too.
import { buildSync } from "esbuild";
import { createHash } from "node:crypto";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { argv } from "node:process";
import { gzipSync } from "node:zlib";

const [name, folder] = [argv[2], resolve(argv[3])];

const options = {
  outdir: folder,
  write: false,
  bundle: true,
  minify: true,
  target: "es2022",
  loader: { ".woff2": "dataurl", ".svg": "dataurl" },
  alias: { "planner-wasm": join(folder, "planner.js") },
  logLevel: "error",
};
const worker =
  name === "page" ? buildSync({ ...options, entryPoints: ["src/page/worker.ts"] }).outputFiles[0].text : "";
const { outputFiles } = buildSync({
  ...options,
  entryPoints: [`src/${name}/main.tsx`],
  define: { workerScript: JSON.stringify(worker) },
});
const output = (extension) => outputFiles.find((file) => file.path.endsWith(extension)).text;
const script = output(".js");

const licences = ["uplot", "preact", "@fontsource-variable/inter"].map(
  (library) => `${library}\n\n${readFileSync(`node_modules/${library}/LICENSE`, "utf8").replace(/-{2,}/g, "")}`,
);

// The browser itself then refuses any request, and any script but ours.
const policy = [
  "default-src 'none'",
  `script-src 'sha256-${createHash("sha256").update(script).digest("base64")}' 'wasm-unsafe-eval'`,
  ...(worker ? ["worker-src blob:"] : []),
  "style-src 'unsafe-inline'",
  "font-src data:",
  "img-src data:",
];

// tokwatt puts a report's JSON in place of the marker.
const payload =
  name === "page" ? gzipSync(readFileSync(join(folder, "planner.wasm")), { level: 9 }).toString("base64") : "@REPORT@";

writeFileSync(
  join(folder, `${name}.html`),
  `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy.join("; ")}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>tokwatt ${name === "page" ? "planner" : "report"}</title>
<link rel="icon" href="data:image/svg+xml;base64,${readFileSync("src/ui/icon.svg", "base64")}">
<style>${output(".css")}</style>
</head>
<body>
<noscript><p class="notice">This file needs JavaScript. It runs offline and sends nothing anywhere.</p></noscript>
<div id="app"></div>
<script id="payload" type="text/plain">${payload}</script>
<script>${script}</script>
<!-- This file includes:

${licences.join("\n")}-->
</body>
</html>
`,
);
