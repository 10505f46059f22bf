"""semantic-router's side of benchmarks/classifier.py: a line of JSON in, a line out."""

import asyncio
import json
import sys
import time

import numpy as np
import onnxruntime
from semantic_router import IndexedRouter, Route
from semantic_router.encoders import DenseEncoder
from tokenizers import Tokenizer

tokenizer = Tokenizer.from_file(sys.argv[1])
tokenizer.no_padding()  # the file pads every text to 128 tokens, which would slow only the peer
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
session = onnxruntime.InferenceSession(sys.argv[2], options)


def embed(text: str) -> list[float]:
    ids = np.array([tokenizer.encode(text).ids])
    feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    return session.run(None, feed)[0][0].mean(axis=0).tolist()


class SameEncoder(DenseEncoder):
    def __call__(self, docs: list[str]) -> list[list[float]]:
        return [embed(text) for text in docs]

    async def acall(self, docs: list[str]) -> list[list[float]]:
        return await asyncio.to_thread(self, docs)  # as its own local encoders do


routes = [Route(name=name, utterances=texts) for name, texts in json.loads(input()).items()]
router = IndexedRouter(encoder=SameEncoder(name="same"), routes=routes)


async def awaited(texts: list[str]) -> list[str]:
    return [(await router.acall(text)).name for text in texts]


with asyncio.Runner() as runner:
    ways = {
        "semantic-router": lambda texts: runner.run(awaited(texts)),
        "its blocking call": lambda texts: [router(text) for text in texts],
        "the encoder alone": router.encoder,
    }
    print("{}", flush=True)
    for line in sys.stdin:
        results, seconds = {}, {}
        for name, way in ways.items():
            started = time.process_time()
            results[name] = way(json.loads(line))
            seconds[name] = time.process_time() - started
        print(json.dumps({"labels": results["semantic-router"], "seconds": seconds}), flush=True)
