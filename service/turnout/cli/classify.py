"""`turnout classify`: try a classifier on texts, or measure it. Nothing is stored."""

import asyncio
import itertools
import logging
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import aclosing
from pathlib import Path

import click
import msgspec

from turnout.catalog import resolve
from turnout.classify import Classification, Classifiers, ClassifierSettings
from turnout.classify.evaluation import Evaluation, evaluate
from turnout.classify.samples import Sample, read_samples, read_texts
from turnout.cli.classifier_options import classifier_options
from turnout.cli.main import FINDINGS
from turnout.cli.options import echo_json, json_option, rules_option
from turnout.cli.progress import progress_bar
from turnout.errors import InvalidRequest
from turnout.language.diagnostics import quote, unknown_name
from turnout.language.model import Classifier

_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True)


@click.command()
@click.argument("target", metavar="FILE|NAME")
@click.argument("name", metavar="CLASSIFIER")
@click.argument("text", required=False)
@click.option("--texts", type=_FILE, help="A file of one text a line; - is stdin.")
@click.option(
    "--eval",
    "samples",
    type=_FILE,
    metavar="FILE.csv",
    help="Measure accuracy on a file with the columns `text` and `label`.",
)
@rules_option
@classifier_options
@json_option
def classify(
    target: str,
    name: str,
    text: str | None,
    texts: str | None,
    samples: str | None,
    rules: Path,
    classifier_settings: ClassifierSettings,
    as_json: bool,
) -> None:
    """Turn text into one of a classifier's labels.

    Exits with 1 if a model failed. `unsure` is an answer, not a failure.
    """
    if [text, texts, samples].count(None) != 2:
        raise click.UsageError("give one of TEXT, --texts and --eval")
    classifiers = resolve(target, rules).classifiers
    if name not in classifiers:
        raise InvalidRequest(unknown_name("classifier", name, classifiers))
    definition = classifiers[name]
    # Each answer says what went wrong, so a log would only repeat it.
    logging.getLogger("turnout").addHandler(logging.NullHandler())

    if samples:
        labels = [label.name for label in definition.labels]
        known = read_samples(_read(samples), samples, labels)
        answers = _measure(classifier_settings, definition, known, as_json)
    else:
        given = read_texts(_read(texts), texts) if texts else [text or ""]
        show = _print_json if as_json else _print_line
        answers = asyncio.run(_classify_all(classifier_settings, definition, given, show))
    if any(answer.status.failed for answer in answers):
        raise click.exceptions.Exit(FINDINGS)


def _read(file: str) -> bytes:
    with click.open_file(file, "rb") as opened:
        source: bytes = opened.read()
    return source


async def _classify_all(
    settings: ClassifierSettings,
    definition: Classifier,
    texts: Sequence[str],
    report: Callable[[str, Classification], None],
) -> list[Classification]:
    """Report in the order of the texts, with no more in flight than the LLM has room for."""
    answers: list[Classification] = []
    in_flight: deque[asyncio.Task[Classification]] = deque()
    async with aclosing(Classifiers(settings)) as classifiers:
        try:
            for place, text in enumerate(texts):
                for upcoming in texts[place + len(in_flight) : place + settings.llm_concurrency]:
                    in_flight.append(
                        asyncio.create_task(classifiers.classify(definition, upcoming))
                    )
                answers.append(await in_flight.popleft())
                report(text, answers[-1])
        finally:
            for task in in_flight:
                task.cancel()
            await asyncio.gather(*in_flight, return_exceptions=True)
    return answers


def _measure(
    settings: ClassifierSettings, definition: Classifier, samples: list[Sample], as_json: bool
) -> list[Classification]:
    texts, done = [sample.text for sample in samples], itertools.count(1)
    with progress_bar("Classifying") as advance:
        run = _classify_all(settings, definition, texts, lambda *_: advance(next(done), len(texts)))
        answers = asyncio.run(run)

    evaluation = evaluate([sample.label for sample in samples], answers)
    (echo_json if as_json else _print_evaluation)(evaluation)
    for detail in dict.fromkeys(answer.detail for answer in answers if answer.status.failed):
        click.echo(f"failed: {detail}", err=True)
    return answers


def _print_json(text: str, answer: Classification) -> None:
    echo_json({"text": text} | msgspec.structs.asdict(answer))


def _print_line(text: str, answer: Classification) -> None:
    confidence = "" if answer.confidence is None else f" ({answer.confidence:.0%})"
    verdict = answer.label + confidence if answer.label else f"{answer.status}: {answer.detail}"
    click.echo(f"{verdict:<24}  {quote(text)}")


def _print_evaluation(result: Evaluation) -> None:
    def counts(of: dict[str, int]) -> str:
        return ", ".join(f"{name} {count:,}" for name, count in of.items()) or "0"

    precision = "-" if result.precision is None else f"{result.precision:.1%}"
    click.echo(
        f"accuracy     {result.accuracy:.1%}  ({result.correct:,} of {result.total:,} texts)\n"
        f"precision    {precision}  (of the texts that got a label)\n"
        f"abstentions  {result.abstentions:,}\n"
        f"failures     {counts(result.failures)}\n"
        f"models       {counts(result.models)}\n"
        f"tokens       {result.input_tokens:,} in, {result.output_tokens:,} out"
    )
    if result.confusions:
        click.echo("most confused (expected -> got)")
    for each in result.confusions:
        click.echo(f"{each.count:>6,}  {each.expected or '(no label)'} -> {each.got}")
