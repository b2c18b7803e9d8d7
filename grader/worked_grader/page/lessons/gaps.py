"""What the page cannot run, and a namespace that knows which of its names are missing for that."""

from collections.abc import Iterable
from typing import Any, NamedTuple, NoReturn

DOWNLOAD = "needs a model from the Hugging Face hub"
TOO_SLOW = "takes too long in a browser"
NO_STAND_IN = "is written for the published model, and not for a stand-in"
# Any other module that is not found is the reader's error, and is shown as one.
NOT_IN_THE_PAGE = {
    "huggingface_hub": DOWNLOAD,
    "tokenizers": DOWNLOAD,
    "safetensors": "needs safetensors, to read a published model's file",
    "jax": "needs JAX",
    "optax": "needs JAX",
    "torch": "needs PyTorch",
    "transformers": "needs PyTorch",
    "numba": "needs Numba",
    "scipy": "needs SciPy",
    "sklearn": "needs scikit-learn",
    "tqdm": "needs tqdm",
    "matplotlib": "needs Matplotlib",
    "ipywidgets": "needs Jupyter's widgets",
    "IPython": "needs Jupyter",
}


class Gap(NamedTuple):
    """Why a statement was left out. web/src/protocol.ts has the same fields."""

    why: str  # it completes "This cell ..."
    offer: bool = False  # whether a stand-in would close the gap
    cell: int | None = None  # the number of the cell where it began, unless that was an import
    name: str | None = None  # the missing name through which it reached this statement


class LeftOut(BaseException):
    """Ends a statement that cannot run here. Not an Exception, so a cell will hardly catch it."""


def gap_behind(error: BaseException | None) -> Gap | None:
    """The package that this error says is missing, if Jupyter has it and the page cannot."""
    if isinstance(error, ModuleNotFoundError):
        why = NOT_IN_THE_PAGE.get(str(error.name).partition(".")[0])
        return Gap(why) if why else None
    return gap_behind(error.__cause__) if error else None


class Namespace(dict[str, Any]):
    """A lesson's global names. Python asks it at every read, from inside a function too.

    So a function that mentions a missing name can be defined, and is left out only when called.
    """

    def __init__(self) -> None:
        super().__init__(__name__="__main__")
        self.missing: dict[str, Gap] = {}  # what statements that were left out would have set
        self.from_stand_in: set[str] = set()
        self.refused: dict[str, Gap] = {}  # what the cell that is running may not read
        # What the statement that is running has met:
        self.gap: Gap | None = None
        self.used_stand_in = False

    def __getitem__(self, name: str) -> Any:
        if name in self.refused:
            self.leave_out(self.refused[name])
        if name in self.missing and name not in self:
            self.leave_out(self.missing[name]._replace(name=name))
        if name in self.from_stand_in:
            self.used_stand_in = True
        return super().__getitem__(name)

    def __setitem__(self, name: str, value: Any) -> None:
        self.from_stand_in.discard(name)
        self.missing.pop(name, None)
        super().__setitem__(name, value)

    def leave_out(self, gap: Gap) -> NoReturn:
        self.gap = self.gap or gap
        raise LeftOut

    def lose(self, names: Iterable[str], gap: Gap) -> None:
        """Take these names away, so that nothing runs on the values that they had before."""
        for name in names:
            self.pop(name, None)
            self.from_stand_in.discard(name)
            self.missing[name] = gap
