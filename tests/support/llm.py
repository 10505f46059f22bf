"""A loopback stand-in for OpenAI's and Anthropic's hosted APIs, which can fail in every way."""

import json
import select
import threading
from collections import deque
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

INPUT_TOKENS = 40
OUTPUT_TOKENS = 6


@dataclass
class Request:
    path: str
    headers: dict
    body: dict

    @property
    def text(self):
        return self.body["messages"][-1]["content"]


@dataclass
class Behaviour:
    content: object = ""  # the reply, or a function from the request to it
    stop: str = "done"  # or "cut", "refused", "filtered"
    status: int = 200  # 0 drops the connection
    body: object = None  # sent in place of a well-formed reply
    headers: dict = field(default_factory=dict)


class FakeLLM:
    """Each behaviour holds until the next is set; `times=N` puts one ahead of it for N requests.

    `url` is the base for OpenAI's SDK, and `root` for Anthropic's.
    """

    def __init__(self, port=0):
        self.requests = []
        self.in_flight = 0
        self.most_in_flight = 0
        self._lock = threading.Lock()
        self._released = threading.Event()
        self._upcoming = deque()
        self._server = _Server(("127.0.0.1", port), _Handler)
        self._server.llm = self
        self.root = f"http://127.0.0.1:{self._server.server_port}"
        self.url = f"{self.root}/v1"
        self.answer("none_of_these")

    def __enter__(self):
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._released.set()
        self._server.shutdown()
        self._server.server_close()

    def answer(self, label, times=None):
        """Reply with a label, or with what a function makes of the user's text."""
        choose = label if callable(label) else lambda _: label
        self.behave(times, content=lambda request: json.dumps({"label": choose(request.text)}))

    def say(self, content, times=None):
        self.behave(times, content=content)

    def refuse(self, times=None):
        self.behave(times, stop="refused")

    def truncate(self, content='{"label":"ref', times=None):
        self.behave(times, content=content, stop="cut")

    def fail(self, status=500, times=None, headers=None):
        """Fail as real providers do, with a message that echoes the key and the text."""
        self.behave(times, status=status, headers=headers or {})

    def drop(self, times=None):
        self.behave(times, status=0)

    def hang(self):
        """Hold every request until another behaviour is set, which then answers them."""
        self._released.clear()

    def behave(self, times=None, **behaviour):
        if times:
            self._upcoming.extend([Behaviour(**behaviour)] * times)
        else:
            self._usual = Behaviour(**behaviour)
        self._released.set()

    def _receive(self, request, connection):
        with self._lock:
            self.requests.append(request)
            self.in_flight += 1
            self.most_in_flight = max(self.most_in_flight, self.in_flight)
        hung_up = False
        while not hung_up and not self._released.wait(0.02):
            hung_up = bool(select.select([connection], [], [], 0)[0])
        with self._lock:
            self.in_flight -= 1
            if hung_up:
                return Behaviour(status=0)
            return self._upcoming.popleft() if self._upcoming else self._usual


class _Server(ThreadingHTTPServer):
    request_queue_size = 256

    def handle_error(self, request, client_address):
        """Callers hang up on purpose."""


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        request = Request(self.path, {k.lower(): v for k, v in self.headers.items()}, body)
        behaviour = self.server.llm._receive(request, self.connection)
        if not behaviour.status:
            return
        reply = _reply(request, behaviour)
        payload = reply if isinstance(reply, bytes) else json.dumps(reply).encode()
        self.send_response(behaviour.status)
        headers = {"content-type": "application/json", "content-length": len(payload)}
        for name, value in (headers | behaviour.headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload)

    def log_message(self, *_):
        pass


def _reply(request, behaviour):
    if behaviour.body is not None:
        return behaviour.body
    if behaviour.status != 200:
        key = request.headers.get("authorization") or request.headers.get("x-api-key")
        return {"type": "error", "error": {"type": "error", "message": f"{key}: {request.text}"}}
    content = behaviour.content(request) if callable(behaviour.content) else behaviour.content
    shape = _message if request.path.endswith("/messages") else _completion
    return {"id": "1", "model": request.body["model"], **shape(content, behaviour.stop)}


def _completion(content, stop):
    refusal = {"content": None, "refusal": "I cannot help with that."} if stop == "refused" else {}
    message = {"role": "assistant", "content": content, **refusal}
    reason = {"cut": "length", "filtered": "content_filter"}.get(stop, "stop")
    return {
        "object": "chat.completion",
        "choices": [{"index": 0, "message": message, "finish_reason": reason}],
        "usage": {"prompt_tokens": INPUT_TOKENS, "completion_tokens": OUTPUT_TOKENS},
    }


def _message(content, stop):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "text", "text": content}],
        "stop_reason": {"done": "end_turn", "cut": "max_tokens"}.get(stop, "refusal"),
        "usage": {
            "input_tokens": 10,
            "cache_read_input_tokens": INPUT_TOKENS - 10,
            "output_tokens": OUTPUT_TOKENS,
        },
    }
