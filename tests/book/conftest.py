import os
import shutil
from contextlib import contextmanager

import pytest
from filelock import FileLock

from tools.build import build
from tools.checks.site_checks import chromium, find_chromium, served
from tools.checks.student import PATIENCE
from tools.site import runtime


def pytest_itemcollected(item):
    if "site" in item.fixturenames:
        item.add_marker("pages")


@pytest.fixture(scope="session")
def built_once(tmp_path_factory):
    """The site that `build` gives with these options. One worker builds it, and the others wait."""

    def site(name, **options):
        own = tmp_path_factory.getbasetemp()
        out = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / name
        with FileLock(out.with_suffix(".lock")):
            if not (out / "built").exists():
                result = build(out, **options)
                assert result.returncode == 0, result.stdout
                (out / "built").touch()
        return out / "_build" / "html"

    return site


@pytest.fixture(scope="session")
def site(tmp_path_factory, built_once):
    """The built site: the folder that WORKED_SITE names, or else one that is built now, once.

    Each worker has a copy of its own, so that none sees the faults that another plants.
    """
    built = os.environ.get("WORKED_SITE") or built_once("build")
    return shutil.copytree(built, tmp_path_factory.getbasetemp() / "site" / "html")


@pytest.fixture(scope="module")
def address(site):
    """The site at a sub-path, as GitHub Pages serves it."""
    with served(site.parent) as top:
        yield f"{top}{site.name}/"


@pytest.fixture(scope="module")
def browser(unavailable):
    if (program := find_chromium()) is None:
        unavailable("Chromium was not found: install it, or set CHROMIUM to its path")
    with chromium(program) as running:
        yield running


@pytest.fixture(scope="module")
def visitor(browser, site, address, unavailable):
    """A new browser profile, in which no script may fail and no request may leave the site."""
    if runtime.script_in(site) is None:
        unavailable("the site was built without npm")

    @contextmanager
    def visit(**options):
        errors, requests = [], []
        with browser.new_context(base_url=address, reduced_motion="reduce", **options) as context:
            context.set_default_timeout(PATIENCE)
            context.on("weberror", lambda error: errors.append(error.error.message))
            context.on("request", lambda request: requests.append(request.url))
            page = context.new_page()
            page.requested = requests
            yield page
        assert errors == []
        assert [url for url in requests if not url.removeprefix("blob:").startswith(address)] == []

    return visit
