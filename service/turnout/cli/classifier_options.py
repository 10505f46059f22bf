"""The options that choose the classifier's models, for every command that classifies."""

import functools
from collections.abc import Callable
from typing import Any

import click

from turnout.classify import ClassifierSettings

# Keys and secrets have variables only, because any user can read a command line.
_OPTIONS: dict[str, dict[str, Any]] = {
    "llm_model": {
        "metavar": "NAME",
        "help": "Classify with this LLM. Without it, no text leaves the machine.",
    },
    "llm_provider": {
        "type": click.Choice(["openai", "anthropic"]),
        "help": "The API that the LLM speaks. Its key is TURNOUT_LLM_API_KEY.",
    },
    "llm_url": {
        "metavar": "URL",
        "help": "The LLM's endpoint, such as http://localhost:11434/v1.",
    },
    "llm_timeout": {
        "type": float,
        "metavar": "SECONDS",
        "help": "The longest wait for the LLM, retries included.",
    },
    "llm_concurrency": {"type": int, "help": "The most LLM requests in flight."},
    "local_model": {
        "metavar": "NAME|FOLDER",
        "help": "The embedded ONNX encoder, from Hugging Face or a folder.",
    },
    "min_confidence": {
        "type": float,
        "help": "Below this, the embedded model is unsure.  [default: 0, or 0.8 in a cascade]",
    },
    "cascade": {
        "is_flag": True,
        "help": "Ask the LLM only about text that the embedded model is unsure of.",
    },
}


def classifier_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the options, and pass them to the command as one argument, `classifier_settings`."""

    @functools.wraps(command)
    def with_settings(*args: Any, **kwargs: Any) -> Any:
        settings = ClassifierSettings.from_environment(**{n: kwargs.pop(n) for n in _OPTIONS})
        return command(*args, classifier_settings=settings, **kwargs)

    for name, details in reversed(_OPTIONS.items()):
        click.option(
            "--" + name.replace("_", "-"),
            default=ClassifierSettings.model_fields[name].default,
            envvar=f"TURNOUT_{name.upper()}",
            show_default=True,
            **details,
        )(with_settings)
    return with_settings
