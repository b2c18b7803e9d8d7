"""Finding a published model's files, in a folder or on the Hugging Face hub."""

import os
from contextlib import suppress
from pathlib import Path

from worked.errors import InputError, require

_ABSENT: set[tuple[str, str]] = set()  # a mirror's "no such file" may leave no note in the cache


def find_file(model: str | Path, filename: str) -> Path | None:
    """The path of one of a model's files, downloaded if need be; None if it has no such file.

    A file that was downloaded before is used as it is, with no request to the hub.
    """
    folder = Path(os.path.expanduser(model))
    if os.path.isdir(folder):
        return folder / filename if (folder / filename).is_file() else None
    if os.path.exists(folder):
        raise InputError(f"'{model}' is a file. Give the folder that holds the model's files")

    hub = require("huggingface_hub", "pretrained")
    errors = require("huggingface_hub.errors", "pretrained")
    try:
        cached = hub.try_to_load_from_cache(str(model), filename)
        if cached is not None:  # a path, or the hub's note that there is no such file
            return Path(cached) if isinstance(cached, str) else None
        # Ask once first: with no network, the download itself would retry for half a minute.
        with suppress(errors.EntryNotFoundError):  # the download makes a note of that for next time
            hub.get_hf_file_metadata(hub.hf_hub_url(str(model), filename))
        return Path(hub.hf_hub_download(str(model), filename))
    except errors.HFValidationError as error:
        raise InputError(f"'{model}' is neither a folder nor a name like 'owner/model'") from error
    except Exception as error:  # which HTTP library's errors arrive depends on the hub's version
        if (status := getattr(getattr(error, "response", None), "status_code", None)) == 404:
            _ABSENT.add((str(model), filename))
            if isinstance(error, errors.EntryNotFoundError):
                return None
        raise InputError(_why_not(str(model), filename, error, status)) from error


def optional_file(model: str | Path, filename: str) -> Path | None:
    with suppress(InputError):  # a model that was downloaded without it must still load offline
        return None if (str(model), filename) in _ABSENT else find_file(model, filename)
    return None


def _why_not(model: str, filename: str, error: BaseException, status: int | None) -> str:
    cause = error.__cause__ or error
    if status in (401, 403, 404):
        return f"'{model}' is not a folder, and the Hugging Face hub has no public model so named"
    reason = str(cause).strip().partition("\n")[0] or type(cause).__name__
    return (
        f"could not download {filename} of '{model}' from the Hugging Face hub ({reason}). "
        "The first use of a model needs a network; or give a folder that holds its files"
    )
