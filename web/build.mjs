// The part of tools/site/runtime.py that needs Node.js: node build.mjs FOLDER

import { build } from "esbuild";
import { loadPyodide } from "pyodide";

const folder = process.argv[2] ?? ".";

await build({
  entryPoints: ["src/main.ts", "src/quiz.ts", "src/search.ts", "src/worker.ts"],
  outdir: folder,
  bundle: true,
  splitting: true,
  minify: true,
  format: "esm",
  target: "es2022",
});

// Bytecode for the modules that every visit imports, which would take seconds to compile there.
// Only Pyodide's own Python can write it.
const python = await loadPyodide();
python.mountNodeFS("/folder", folder);
python.runPython(`
import marshal, sys, zipfile
from importlib.util import MAGIC_NUMBER, cache_from_source

for name in ("libraries.zip", "course.zip"):
    zipfile.ZipFile(f"/folder/{name}").extractall("/course")
sys.path.append("/course")
import numpy.random, pyodide._package_loader, worked_grader.page.session, worked_grader.page.opening
import worked_grader.page.playground

used = {getattr(module, "__file__", None) for module in sys.modules.values()}
UNCHECKED = MAGIC_NUMBER + bytes([1]) + bytes(11)  # the header of PEP 552
for name, home, place in [
    ("python_stdlib.zip", "/lib/python314.zip", lambda source: source + "c"),
    ("libraries.zip", "/course", cache_from_source),
    ("course.zip", "/course", cache_from_source),
]:
    with zipfile.ZipFile(f"/folder/{name}", "a", zipfile.ZIP_DEFLATED) as archive:
        for source in [source for source in archive.namelist() if source.endswith(".py")]:
            if f"{home}/{source}" in used:
                code = compile(archive.read(source), f"{home}/{source}", "exec")
                entry = zipfile.ZipInfo(place(source))
                archive.writestr(entry, UNCHECKED + marshal.dumps(code), zipfile.ZIP_DEFLATED)
`);
