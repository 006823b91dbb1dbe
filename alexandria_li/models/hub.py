"""Model files: from a folder, from the local cache, and only then from the Hugging Face hub."""

from contextlib import suppress
from pathlib import Path

from tenacity import Retrying, stop_after_attempt, wait_fixed

from alexandria_li.errors import ModelError


def model_file(model: str, name: str) -> Path | None:
    """The path of one of a model's files, or None if the model has no such file."""
    folder = Path(model).expanduser()
    if folder.is_dir():
        return folder / name if (folder / name).is_file() else None

    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(model, name)
        if cached is not None:  # Anything but a path records that the hub has no such file.
            return Path(cached) if isinstance(cached, str) else None
        return Path(hf_hub_download(model, name, local_files_only=not hub_answers(model, name)))
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise ModelError(
            f"There is no model {model!r}. Give a Hugging Face name (owner/model) or a model's folder."
        ) from error
    except Exception as error:
        if isinstance(error, errors.EntryNotFoundError) and not isinstance(error, errors.LocalEntryNotFoundError):
            return None
        raise ModelError(
            f"The model {model!r} could not be downloaded from huggingface.co. "
            "Connect once so that it is cached, or set ALEXANDRIA_EMBEDDING_MODEL to a folder that holds it."
        ) from error


def hub_answers(model: str, name: str = "config.json") -> bool:
    """A quick probe. Without a network, a download would retry for half a minute for each file."""
    from huggingface_hub import constants, errors, get_hf_file_metadata, hf_hub_url

    def probe() -> bool:
        with suppress(errors.HfHubHTTPError):  # A refusal is an answer, which the download knows how to take.
            get_hf_file_metadata(url, timeout=constants.HF_HUB_ETAG_TIMEOUT)
        return True

    url = hf_hub_url(model, name)
    # One dropped connection is not yet a missing network.
    return Retrying(stop=stop_after_attempt(2), wait=wait_fixed(1), retry_error_callback=lambda _: False)(probe)
