"""Arguments and results as JSON, with their types: a tuple stays one, and float16 stays float16."""

import zlib
from base64 import b64decode, b64encode
from collections.abc import Mapping
from typing import Any

import numpy as np

from worked_grader.values import Plain


class CannotRecord(Exception):
    """A value that is not data, such as a function."""


def _array(data: str, dtype: str) -> np.ndarray:
    """NumPy's default integer has 32 bits in the page, where some of its functions refuse 64."""
    array = np.frombuffer(zlib.decompress(b64decode(data)), dtype)
    is_default = array.dtype == np.int64 and np.all(abs(array) < 2**31)
    return array.astype(int if is_default else dtype)


def encode(value: Any, classes: Mapping[str, type]) -> Plain:
    """An object is stored by its attributes, if its class has the name of one of `classes`."""
    kind = type(value)
    if value is None or kind in (bool, int, float, str):
        return value
    if kind is list:
        return [encode(item, classes) for item in value]
    if kind is tuple:
        return {"tuple": [encode(item, classes) for item in value]}
    if kind is dict:
        return {"dict": [encode([key, item], classes) for key, item in value.items()]}
    if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biuf":
        array = np.asarray(value)
        shape = list(array.shape) if kind is np.ndarray else None
        data = b64encode(zlib.compress(array.tobytes())).decode()
        return {"array": data, "dtype": array.dtype.str, "shape": shape}
    if kind.__name__ in classes:
        return {"object": kind.__name__, "attributes": encode(vars(value), classes)}
    raise CannotRecord(f"a {kind.__name__} cannot be recorded")


def decode(data: Plain, classes: Mapping[str, type]) -> Any:
    match data:
        case list():
            return [decode(item, classes) for item in data]
        case {"tuple": items}:
            return tuple(decode(items, classes))
        case {"dict": pairs}:
            return dict(decode(pairs, classes))
        case {"array": packed, "dtype": dtype, "shape": shape}:
            array = _array(packed, dtype)
            return array[0] if shape is None else array.reshape(shape)
        case {"object": name, "attributes": attributes}:
            value: Any = object.__new__(classes[name])
            vars(value).update(decode(attributes, classes))
            return value
    return data
