"""The demo's nodes. They run in the caller: the server only says which comes next."""

import re
from collections.abc import Callable
from typing import Any

State = dict[str, Any]
Tool = Callable[[State], State]

PAGES = ("Python tutorials", "Advanced Python", "A history of railway signals")
USERS = {"123": "on the team plan, with 4 seats"}


def calculator(state: State) -> State:
    percent, whole = map(float, re.findall(r"\d+", state["query"]))
    return {"result": f"{percent * whole / 100:g}"}


def search(state: State) -> State:
    words = set(re.findall(r"\w{5,}", state["query"].lower()))
    return {"result": "; ".join(page for page in PAGES if words & set(page.lower().split()))}


def database(state: State) -> State:
    user = state["query"].split()[-1]
    return {"result": f"user {user} is {USERS[user]}"}


def intake(state: State) -> State:
    return {"note": f"opened a ticket for a {state['order']['status']} order"}


def _says(key: str, text: str) -> Tool:
    return lambda state: {key: text}


QUERY_TOOLS: dict[str, Tool] = {
    "calculator": calculator,
    "search": search,
    "database": database,
    "llm_fallback": _says("result", "(your own LLM would answer here)"),
    "synthesize": lambda state: {"reply": f"Answer: {state['result']}"},
}

SUPPORT_TOOLS: dict[str, Tool] = {
    "intake": intake,
    "triage": _says("note", "passed it to the front desk"),
    "fulfill": _says("note", "shipped the order"),
    "close_ticket": _says("note", "closed the ticket"),
    "human_review": _says("note", "queued it for a person"),
    "refund_agent": lambda state: {"note": f"refunded ${state['order']['amount']}"},
    "complaint_agent": _says("note", "apologised, and offered a replacement"),
    "faq_agent": _says("note", "sent the help page"),
}
