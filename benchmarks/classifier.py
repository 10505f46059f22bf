"""The embedded classifier beside semantic-router, on Banking77 and on small classifiers.

    python -m benchmarks.classifier FOLDER [--split held-out]

FOLDER holds Banking77's train.csv and test.csv (PolyAI, CC BY 4.0). Both sides get the first ten
training examples of each label and the same ONNX file, on one thread, one text a call, with no
cache. They take turns in blocks, and the time is the CPU time of each side's whole process.
"""

import argparse
import asyncio
import csv
import json
import os
import subprocess
import sys
import time
from collections import Counter, defaultdict
from contextlib import aclosing
from pathlib import Path

import yaml

from turnout.classify import Classification, Classifiers, ClassifierSettings
from turnout.classify.cascade import SURE_ENOUGH
from turnout.classify.evaluation import evaluate
from turnout.classify.model_files import find_model
from turnout.language import parse
from turnout.language.model import Classifier

HERE = Path(__file__).parent
PEER_ENVIRONMENT = HERE.parent / ".tools/semantic-router"
PEER_PACKAGES = ["semantic-router==1.1.1", "numpy", "onnxruntime", "tokenizers<1"]
PEER_VARIABLES = {
    "LANGSMITH_TRACING": "false",
    "OPENBLAS_NUM_THREADS": "1",  # spinning threads would count against it
    "ORT_DISABLE_TELEMETRY": "1",
}
SETTINGS = ClassifierSettings()
EXAMPLES = 10
BLOCK = 110

Rows = list[tuple[str, str]]


def banking77(folder: Path, split: str) -> tuple[dict[str, list[str]], Rows]:
    """The examples of each label, and the rows to classify."""

    def rows(name: str) -> Rows:
        with (folder / name).open(encoding="utf-8-sig", newline="") as file:
            return [(row["text"], row["category"]) for row in csv.DictReader(file)]

    texts = defaultdict(list)
    for text, label in rows("train.csv"):
        texts[label].append(text)
    held_out = [(text, label) for label in texts for text in texts[label][EXAMPLES:]]
    examples = {label: texts[label][:EXAMPLES] for label in texts}
    return examples, rows("test.csv") if split == "test" else held_out


def classifier_of(labels: dict[str, dict[str, object]]) -> Classifier:
    classifiers = {"intent": {"text": "message", "labels": labels, "fallback": "END"}}
    source = json.dumps({"classifiers": classifiers, "nodes": {"START": "END"}, "rules": []})
    return parse(source.encode(), name="bench", version="1", file="1.json").classifiers["intent"]


class Peer:
    """semantic-router, in a process and an environment of its own."""

    def __init__(self, examples: dict[str, list[str]]) -> None:
        python = PEER_ENVIRONMENT / "bin/python"
        if not list(PEER_ENVIRONMENT.glob("lib/*/site-packages/semantic_router")):
            subprocess.run([sys.executable, "-m", "venv", PEER_ENVIRONMENT], check=True)
            subprocess.run([python, "-m", "pip", "install", "-q", *PEER_PACKAGES], check=True)
        files = find_model(SETTINGS.local_model)
        self.process = subprocess.Popen(
            [python, HERE / "classifier_peer.py", files.tokenizer, files.network],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=os.environ | PEER_VARIABLES,
            text=True,
        )
        self.ask(examples)

    def ask(self, message: object) -> dict:
        print(json.dumps(message), file=self.process.stdin, flush=True)
        return json.loads(self.process.stdout.readline())


async def side_by_side(classifiers: Classifiers, folder: Path, split: str) -> None:
    examples, rows = banking77(folder, split)
    definition = classifier_of({label: {"examples": texts} for label, texts in examples.items()})
    started = time.process_time()
    await classifiers.classify(definition, "This call loads the model and fits the head")
    print(f"Banking77, {split}: {len(rows):,} texts, {len(examples)} labels")
    print(f"  loading and fitting took {time.process_time() - started:.1f} s")

    peer = Peer(examples)
    ours, theirs, seconds = [], [], Counter()
    with peer.process:
        for start in range(0, len(rows), BLOCK):
            texts = [text for text, _ in rows[start : start + BLOCK]]
            started = time.process_time()
            ours += [await classifiers.classify(definition, text) for text in texts]
            seconds["turnout"] += time.process_time() - started
            reply = peer.ask(texts)
            theirs += reply["labels"]
            seconds.update(reply["seconds"])

    expected = [label for _, label in rows]
    result = evaluate(expected, ours)
    right = sum(got == wanted for got, wanted in zip(theirs, expected, strict=True))
    print("  accuracy, with abstentions counted as errors")
    print(f"    turnout            {result.accuracy:.2%}, {result.abstentions} abstentions")
    print(f"    semantic-router    {right / len(rows):.2%}, {theirs.count(None)} abstentions")
    print("  CPU time a text")
    for name, total in seconds.items():
        share = total / seconds["semantic-router"]
        print(f"    {name:<18} {total / len(rows) * 1000:.2f} ms, {share:.2f} of the peer's")
    report_cascade(expected, ours)


def report_cascade(expected: list[str], answers: list[Classification]) -> None:
    ranked = sorted(
        ((a.confidence, a.label == e) for a, e in zip(answers, expected, strict=True) if a.label),
        key=lambda pair: -pair[0],
    )
    kept = [right for confidence, right in ranked if confidence >= SURE_ENOUGH]
    most = right_so_far = 0
    for count, (_, right) in enumerate(ranked, 1):
        right_so_far += right
        most = count if right_so_far >= 0.95 * count else most
    print("  a cascade answers locally")
    print(
        f"    {len(kept) / len(answers):.1%} at its default threshold, "
        f"with {sum(kept) / len(kept):.1%} precision"
    )
    print(f"    {most / len(answers):.1%} at the threshold that gives 95% precision on these texts")


async def other_domains(classifiers: Classifiers) -> None:
    data = yaml.safe_load((HERE / "classifier_domains.yaml").read_text())
    print(f"{len(data['domains'])} small classifiers, model-labelled")
    for title, given in (
        ("description and two examples", ("description", "examples")),
        ("description", ("description",)),
        ("name alone", ()),
    ):
        expected, answers, off_topic = [], [], []
        for labels in data["domains"].values():
            definition = classifier_of({n: {k: v[k] for k in given} for n, v in labels.items()})
            for name, label in labels.items():
                expected += [name] * len(label["texts"])
                answers += [await classifiers.classify(definition, t) for t in label["texts"]]
            off_topic += [await classifiers.classify(definition, t) for t in data["off_topic"]]
        result = evaluate(expected, answers)
        print(
            f"  {title:<29} {result.correct} right, {result.abstentions} abstentions, "
            f"{result.total - result.correct - result.abstentions} wrong; "
            f"abstains on {sum(not a.label for a in off_topic)} of {len(off_topic)} off topic"
        )


async def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--split",
        choices=["test", "held-out"],
        default="test",
        help="Tune on held-out, the rest of the training set. The test set is for reporting.",
    )
    arguments = parser.parse_args()
    async with aclosing(Classifiers(SETTINGS)) as classifiers:
        await side_by_side(classifiers, arguments.folder, arguments.split)
        await other_domains(classifiers)


if __name__ == "__main__":
    asyncio.run(main())
