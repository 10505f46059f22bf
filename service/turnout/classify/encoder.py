"""An ONNX sentence encoder: text to tokens, and tokens to one vector each."""

import hashlib
import itertools
import os
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from turnout.classify.model_files import ModelFiles
from turnout.errors import SetupError

# ONNX Runtime reads this once, at import, and otherwise reports its use to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

Vectors = NDArray[np.float32]

# Sentence encoders are trained on short passages, and attention costs the square of the length.
WINDOW_TOKENS = 126


class Encoder:
    def __init__(self, files: ModelFiles) -> None:
        try:
            tokenizer, network = files.tokenizer.read_bytes(), files.network.read_bytes()
            self._tokenizer = _whole_text_tokenizer(tokenizer)
            self._session = _session(files)
            self._inputs = [declared.name for declared in self._session.get_inputs()]
            marks = self._tokenizer.encode("").ids
            self._opening, self._closing = marks[:-1], marks[-1:]
            is_encoder = self._run(self.tokenize("a")).ndim == 2
        except Exception as error:  # both libraries raise plain Exceptions
            raise SetupError(f"its files cannot be used: {error}") from error
        if not is_encoder:
            raise SetupError("its first output must be a vector for each token")
        self.vocabulary_size: int = self._tokenizer.get_vocab_size()
        self.digest = hashlib.sha256(tokenizer + network).hexdigest()

    def tokenize(self, text: str) -> list[int]:
        tokens: list[int] = self._tokenizer.encode(text, add_special_tokens=False).ids
        return tokens

    def encode(self, tokens: list[int]) -> Vectors:
        """A row for every token. A long text is read in windows of about equal length."""
        count = max(1, -(-len(tokens) // WINDOW_TOKENS))
        ends = [len(tokens) * window // count for window in range(count + 1)]
        return np.concatenate([self._run(tokens[a:b]) for a, b in itertools.pairwise(ends)])

    def _run(self, tokens: list[int]) -> Vectors:
        # Never batched: a quantized model's output depends on the rest of its batch.
        ids = np.array([self._opening + tokens + self._closing], dtype=np.int64)
        feed = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
        }
        vectors: Vectors = self._session.run(None, {n: feed[n] for n in self._inputs})[0][0]
        return vectors[len(self._opening) :][: len(tokens)]


def _whole_text_tokenizer(source: bytes) -> Any:
    settings = msgspec.json.decode(source) | {"padding": None, "truncation": None}
    tokenizer = Tokenizer.from_str(msgspec.json.encode(settings).decode())
    # From tokenizers 1.0 on, only a compiled tokenizer encodes. CrewAI pins an earlier one.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def _session(files: ModelFiles) -> Any:
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # ONNX Runtime's own threads spin while they wait
    return onnxruntime.InferenceSession(files.network, options, ["CPUExecutionProvider"])
