"""Files of the models that run in this process: fetched from the Hugging Face hub once, then read from its cache."""

import logging
from pathlib import Path

from judgeflow.errors import InputError

log = logging.getLogger(__name__)


def model_file(model: str, name: str, *, revision: str | None = None, notice: str | None = None) -> Path:
    """One file of a hub model or of a folder. A cached file costs no request; `notice` announces a download."""
    if Path(model).is_dir():
        if not (path := Path(model, name)).is_file():
            raise InputError(f"The model folder {model} has no {name}. Add it, or name another model.")
        return path

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    try:
        if isinstance(cached := try_to_load_from_cache(model, name, revision=revision), str):
            return Path(cached)
        if notice:
            log.info(notice)
        return Path(hf_hub_download(model, name, revision=revision))
    # The hub's client raises its own errors, its HTTP library's and the file system's.
    except Exception as error:
        cause = (str(error).strip().splitlines() or [type(error).__name__])[0]
        raise InputError(
            f"Cannot download {name} of the model {model} from the Hugging Face hub: {cause}\n"
            "Check the name, the connection and the free disk space. For a machine with no network, run the same "
            "command on one that has it and copy its Hugging Face cache (HF_HOME, or ~/.cache/huggingface)."
        ) from None
