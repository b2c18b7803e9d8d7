// The script, style and fonts that every deck of slides loads: node slides.mjs FOLDER

import { copyFile } from "node:fs/promises";
import { build } from "esbuild";

const folder = process.argv[2] ?? ".";

// Not a module, so that a deck also opens as a file. Every browser takes KaTeX's woff2 fonts.
await build({
  entryPoints: ["src/slides/deck.ts", "src/slides/deck.css"],
  outdir: folder,
  bundle: true,
  minify: true,
  format: "iife",
  target: "es2022",
  loader: { ".woff2": "file", ".woff": "empty", ".ttf": "empty" },
});
for (const name of ["reveal.js", "katex"]) {
  await copyFile(`node_modules/${name}/LICENSE`, `${folder}/LICENSE-${name}.txt`);
}
