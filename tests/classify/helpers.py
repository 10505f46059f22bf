import asyncio
import json

from turnout.language import parse


def classifier(labels, **others):
    classifiers = {"intent": {"text": "message", "labels": labels, "fallback": "END", **others}}
    source = json.dumps({"classifiers": classifiers, "nodes": {"START": "END"}, "rules": []})
    return parse(source.encode(), name="test", version="1", file="1.json").classifiers["intent"]


LABELS = {
    "refund": {
        "description": "Wants money back",
        "examples": ["I want my money back", "Please refund this order"],
    },
    "complaint": {
        "description": "Is unhappy with the product or the service",
        "examples": ["The product arrived broken", "Your service has been terrible"],
    },
    "question": {
        "description": "Asks for information",
        "examples": ["When will my order arrive?", "Do you ship to Canada?"],
    },
}
INTENT = classifier(LABELS)


async def until(condition):
    async with asyncio.timeout(60):
        while not condition():
            await asyncio.sleep(0.01)


def in_background(classifiers, text, **options):
    return asyncio.create_task(classifiers.classify(INTENT, text, **options))
