"""Chooses and loads the command's pretrained encoder."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sktopic.aspects import load_encoder
from sktopic.cli._console import Console
from sktopic.cli._errors import InputError
from sktopic.text.clauses import is_english

ENGLISH_ENCODER = "minishlab/potion-base-8M"
MULTILINGUAL_ENCODER = "minishlab/potion-multilingual-128M"
_MEGABYTES = {ENGLISH_ENCODER: 30, MULTILINGUAL_ENCODER: 530}


@dataclass(frozen=True)
class EncoderChoice:
    """The encoder's name and the loaded model, or None for both; and why, if that is a fallback."""

    name: str | None = None
    model: Any = None
    fallback_note: str | None = None


def select_encoder(option: str | None, sample: list[str], console: Console) -> EncoderChoice:
    """Load the value of --encoder, or else the default for the language of `sample`."""
    if option is not None and option.lower() == "none":
        return EncoderChoice()
    name = option or (ENGLISH_ENCODER if is_english(sample) else MULTILINGUAL_ENCODER)
    try:
        _announce_download(name, console)
        return EncoderChoice(name, load_encoder(name))
    # The hub's client, its HTTP library and the weights' reader share no base class of errors.
    except Exception as error:
        cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
        if option is not None:
            raise InputError(f"--encoder {option} could not be loaded ({cause})") from error
        console.warn(f"{name} could not be loaded ({cause})")
    note = (
        f"The language model {name} could not be downloaded, so the meaning of words was learned "
        "from this file alone. The subjects are less precise than they would be with it."
    )
    return EncoderChoice(fallback_note=note)


def _announce_download(name: str, console: Console) -> None:
    import huggingface_hub
    from huggingface_hub.utils import disable_progress_bars

    if Path(name).exists() or huggingface_hub.try_to_load_from_cache(name, "model.safetensors"):
        return
    if not console.shows_bars:
        disable_progress_bars()
    size = f" ({_MEGABYTES[name]} MB)" if name in _MEGABYTES else ""
    console.warn(
        f"Downloading the language model {name}{size} from huggingface.co, once. No text leaves "
        "this computer. To go without it, pass --encoder none."
    )
