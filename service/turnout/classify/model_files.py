"""Where an encoder's files are: in a folder, in Hugging Face's cache, or a download away."""

import os
import re
from pathlib import Path

from msgspec import Struct

from turnout.errors import SetupError

TOKENIZER = "tokenizer.json"
NETWORKS = ("onnx/model_quantized.onnx", "model_quantized.onnx", "onnx/model.onnx", "model.onnx")
HUB_SECONDS = 5


class ModelFiles(Struct, frozen=True):
    tokenizer: Path
    network: Path


def find_model(model: str) -> ModelFiles:
    folder = Path(model).expanduser()
    if folder.is_dir():
        if files := _in_folder(folder):
            return files
        raise SetupError(f"the folder must hold {TOKENIZER} and one of {', '.join(NETWORKS)}")
    if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
        raise SetupError("it is neither a folder nor a Hugging Face name like `owner/model`")
    return _from_hub(model)


def _in_folder(folder: Path) -> ModelFiles | None:
    network = next((folder / name for name in NETWORKS if (folder / name).is_file()), None)
    if network and (folder / TOKENIZER).is_file():
        return ModelFiles(folder / TOKENIZER, network)
    return None


def _from_hub(model: str) -> ModelFiles:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read at import
    import huggingface_hub as hub

    try:
        cached = hub.try_to_load_from_cache(model, TOKENIZER)
        if isinstance(cached, str) and (files := _in_folder(Path(cached).parent)):
            return files
        network = _network_on_hub(model)
        return ModelFiles(*(Path(hub.hf_hub_download(model, f)) for f in (TOKENIZER, network)))
    except SetupError:
        raise
    except Exception as error:  # the hub passes on the errors of whichever HTTP client it uses
        raise SetupError(f"it could not be downloaded ({type(error).__name__})") from error


def _network_on_hub(model: str) -> str:
    """Ask with no retries: with no network, a download would keep trying for minutes."""
    import huggingface_hub as hub
    from huggingface_hub.errors import EntryNotFoundError

    for name in NETWORKS:
        try:
            hub.get_hf_file_metadata(hub.hf_hub_url(model, name), timeout=HUB_SECONDS)
        except EntryNotFoundError:
            continue
        return name
    raise SetupError(f"it has none of {', '.join(NETWORKS)}")
