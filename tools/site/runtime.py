"""What runs in the site's pages: the scripts of web/, Pyodide, NumPy and the course's packages.

python -m tools.site.runtime only installs web/'s packages, which is all that linting needs.
"""

import hashlib
import json
import shutil
import subprocess
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from tools import ROOT
from worked_grader.recorded.recording import SUFFIX as RECORDED

WEB = ROOT / "web"
MODULES = WEB / "node_modules"
KEPT = WEB / ".cache"
IN_THE_SITE = Path("_static", "page")
PYODIDE = "pyodide*.mjs", "pyodide.asm.wasm", "pyodide-lock.json", "python_stdlib.zip"
PLATFORM = "--platform", "pyemscripten_2026_0_wasm32", "--python-version", "3.14"
PACKAGES = {"worked": ROOT / "lib" / "worked", "worked_grader": ROOT / "grader" / "worked_grader"}


class Missing(Exception):
    """Something that only the page's Python needs. The site can be built without it."""


def digest(paths: Iterable[Path]) -> str:
    hashed = hashlib.sha256()
    for path in paths:
        hashed.update(path.name.encode() + path.read_bytes())
    return hashed.hexdigest()[:12]


def _run(*command: str | Path) -> str:
    """What the command printed, if it failed."""
    done = subprocess.run(command, cwd=WEB, capture_output=True, encoding="utf-8")
    return (done.stdout + done.stderr).strip() or "it failed" if done.returncode else ""


def _program(name: str) -> str:
    if not (found := shutil.which(name)):
        raise Missing(f"{name} was not found. Install Node.js 20 or later, with npm")
    return found


def install() -> None:
    npm, stamp = _program("npm"), MODULES / f".{digest([WEB / 'package-lock.json'])}"
    if not stamp.exists():
        if failure := _run(npm, "ci"):
            raise Missing(f"npm could not fetch Pyodide and the editor:\n{failure}")
        stamp.touch()


def node(script: str, folder: Path) -> None:
    """Run a script of web/ that writes into the folder."""
    if failure := _run(_program("node"), script, folder):
        raise RuntimeError(f"web/{script} failed:\n{failure}")


def _libraries() -> Iterator[tuple[str, bytes]]:
    """The wheels of wheels.txt, less their tests, headers and type stubs."""
    folder = KEPT / f"wheels-{digest([WEB / 'wheels.txt'])}"
    if not any(folder.glob("*.whl")):
        options = *PLATFORM, "--only-binary=:all:", "-r", "wheels.txt", "-d", folder
        if failure := _run(sys.executable, "-m", "pip", "download", "--quiet", *options):
            raise Missing(f"pip could not fetch the wheels of web/wheels.txt:\n{failure}")
    for path in sorted(folder.glob("*.whl")):
        with ZipFile(path) as wheel:
            for name in wheel.namelist():
                if "/tests/" not in name and not name.endswith((".pyi", ".h", ".a", "/")):
                    yield name, wheel.read(name)


def _files(packages: dict[str, Path]) -> dict[str, Path]:
    """The packages' files, laid out as in the wheel."""
    files = {
        f"{package}/{path.relative_to(folder).as_posix()}": path
        for package, folder in packages.items()
        for path in sorted(folder.rglob("*"))
        if path.is_file()
    }
    return {n: path for n, path in files.items() if "/." not in n and "/__pycache__/" not in n}


def _sets(source: Path) -> dict[str, Path]:
    """The masters and the checks of the course or the edition that is being built."""
    folders = "solutions", "checks"
    return _files({f"worked_grader/course/{name}": source / "exercises" / name for name in folders})


def _write_zip(path: Path, files: Iterable[tuple[str, bytes]]) -> None:
    with ZipFile(path, "a") as archive:
        for name, data in files:
            archive.writestr(ZipInfo(name), data, ZIP_DEFLATED)


def _is_data(name: str) -> bool:
    """Whether the file is downloaded only when Python reads it."""
    return name.startswith("worked/data/") or f"{RECORDED}/" in name


def _add_files(folder: Path, files: dict[str, Path]) -> None:
    listing = folder / "data.json"
    sizes = json.loads(listing.read_bytes()) if listing.exists() else {}
    for name in filter(_is_data, files):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(files[name], folder / name)
        sizes[name] = files[name].stat().st_size
    listing.write_text(json.dumps(sizes))
    _write_zip(folder / "course.zip", ((n, files[n].read_bytes()) for n in files if n not in sizes))


def _assemble(folder: Path, course: dict[str, Path]) -> None:
    for pattern in PYODIDE:
        for path in (MODULES / "pyodide").glob(pattern):
            shutil.copy(path, folder)
    _add_files(folder, course)
    _write_zip(folder / "libraries.zip", _libraries())
    node("build.mjs", folder)


def add_to(site: Path, source: Path = ROOT) -> None:
    """Write it all into one folder, named for its contents so that no cache can mix releases."""
    install()
    course, sets = _files(PACKAGES), _sets(source)
    sources = [*WEB.glob("*.*"), *WEB.glob("src/**/*"), Path(__file__)]
    name = digest([*sorted(filter(Path.is_file, sources)), *course.values()])
    built = KEPT / "built" / name
    if not built.is_dir():
        shutil.rmtree(built.parent, ignore_errors=True)
        built.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=KEPT) as scratch:
            (folder := Path(scratch, name)).mkdir()
            _assemble(folder, course)
            folder.rename(built)
    # The sets are not kept with the rest, so no edition can be given another's.
    folder = shutil.copytree(built, site / IN_THE_SITE / f"{name}-{digest(sets.values())}")
    _add_files(folder, sets)


def script_in(site: Path) -> str | None:
    """The script that pages load, from the top of the site, if the site has it."""
    found = next((site / IN_THE_SITE).glob("*/main.js"), None)
    return found.relative_to(site).as_posix() if found else None


if __name__ == "__main__":
    try:
        install()
    except Missing as error:
        sys.exit(f"error: {error}")
