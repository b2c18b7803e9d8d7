"""One of the course's own small models, in the place of a published one."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from worked_grader.page.lessons.gaps import DOWNLOAD, Gap, Namespace

LOADERS = ("load_gpt2", "load_llama")


@contextmanager
def standing_in(stand_ins: dict[str, str], chosen: bool, namespace: Namespace) -> Iterator[None]:
    """While this lasts, the loaders give a published model's stand-in if the reader has chosen it.

    If not, they leave a gap that offers it.
    """
    if not stand_ins:
        yield
        return
    from worked import checkpoints, models  # many lessons need neither

    def in_place_of(loader: Callable[..., Any]) -> Callable[..., Any]:
        def load(model: str, dtype: DTypeLike = np.float32, **options: Any) -> Any:
            if model not in stand_ins:
                return loader(model, dtype, **options)
            if not chosen:
                namespace.leave_out(Gap(DOWNLOAD, offer=True))
            namespace.used_stand_in = True
            return checkpoints.load_model(stand_ins[model], dtype).language_model()

        return load

    loaders = {name: getattr(models, name) for name in LOADERS}
    vars(models).update({name: in_place_of(loader) for name, loader in loaders.items()})
    try:
        yield
    finally:
        vars(models).update(loaders)
