"""`decide` in process, beside CLIPS, GoRules ZEN and business-rules. CPU microseconds a decision.

python -m benchmarks.engines [PART OF A WORKLOAD'S NAME]
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import clips
import zen
from business_rules import run_all
from business_rules.operators import NumericType, SelectType, StringType

from benchmarks.workloads import Workload, every_workload
from turnout.engine import Router
from turnout.language import parse

State = dict[str, Any]
# What is timed, and what turns its result into an answer that can be compared.
Contender = tuple[Callable[[State], Any], Callable[[Any], Any]]

ROUNDS = 7
SECONDS_A_ROUND = 0.1


def turnout(workload: Workload) -> Contender:
    router = Router(parse(workload.rule_file(), name="bench", version="1", file="1.json"))
    if workload.collects:
        return router.decide, lambda decision: [call.params["id"] for call in decision.actions]
    return router.decide, lambda decision: decision.rule


def gorules_zen(workload: Workload) -> Contender:
    """A static loader compiles and indexes the table once, which is some 20 times faster."""
    fields = list(dict.fromkeys(name for row in workload.rows for name in row.zen))
    table = {
        "hitPolicy": "collect" if workload.collects else "first",
        "inputs": [
            {"id": f"c{n}", "name": "", "field": name or None} for n, name in enumerate(fields)
        ],
        "outputs": [{"id": "rule", "name": "", "field": "rule"}],
        "rules": [
            {"_id": str(number), "rule": f'"r{number}"'}
            | {f"c{n}": row.zen.get(name, "") for n, name in enumerate(fields)}
            for number, row in enumerate(workload.rows)
        ],
    }
    facts = [{"id": key, "key": key, "value": value} for key, value in workload.zen_facts.items()]
    stages = [
        {"type": "inputNode"},
        *[{"type": "expressionNode", "content": {"expressions": facts}}] * bool(facts),
        {"type": "decisionTableNode", "content": table},
        {"type": "outputNode"},
    ]
    graph = {
        "nodes": [{"id": str(n), "name": str(n), **stage} for n, stage in enumerate(stages)],
        "edges": [
            {"id": f"e{n}", "sourceId": str(n), "targetId": str(n + 1)}
            for n in range(len(stages) - 1)
        ],
    }
    evaluate = zen.ZenEngine({"loader": {"type": "static", "content": {"bench": graph}}}).evaluate

    def answer(response: Any) -> Any:
        result = response["result"]
        return [hit["rule"] for hit in result] if workload.collects else result.get("rule", "")

    return lambda state: evaluate("bench", state), answer


def clipspy(workload: Workload) -> Contender | None:
    """One call into CLIPS asserts, runs and retracts, which beats doing each from Python."""
    if workload.rows[0].clips is None:
        return None
    example = workload.states[0]
    slots = {name: "multislot" if name == "tags" else "slot" for name in example if name != "items"}
    arguments = " ".join(f"{'$' * (kind == 'multislot')}?{name}" for name, kind in slots.items())
    values = " ".join(f"({name} ?{name})" for name in slots)
    finish = "" if workload.collects else "(halt)"
    environment = clips.Environment()
    for construct in [
        f"(deftemplate state {' '.join(f'({kind} {name})' for name, kind in slots.items())})",
        "(deftemplate items (slot price) (slot kind))",
        "(defglobal ?*hits* = (create$))",
        *(
            f"(defrule f{n} (declare (salience 1)) {body})"
            for n, body in enumerate(workload.clips_facts)
        ),
        *(
            f"(defrule r{n} (declare (salience {-n})) {row.clips}"
            f' => (bind ?*hits* (create$ ?*hits* "r{n}")) {finish})'
            for n, row in enumerate(workload.rows)
        ),
        f"(deffunction decide ({arguments}) (bind ?*hits* (create$))"
        f" (bind ?fact (assert (state {values}))) (run) (retract ?fact) ?*hits*)",
    ]:
        environment.build(construct)
    decide, item = environment.find_function("decide"), environment.find_template("items")

    def with_items(state: State) -> Any:
        environment.reset()
        for fields in state["items"]:
            item.assert_fact(**fields)
        return decide()

    def flat(state: State) -> Any:
        return decide(*state.values())

    flat.environment = environment  # A function does not keep its environment alive.
    answer = list if workload.collects else "".join
    return with_items if "items" in example else flat, answer


def business_rules(workload: Workload) -> Contender | None:
    if workload.rows[0].conditions is None:
        return None
    rules, types = workload.business_rules(), {str: StringType, int: NumericType, list: SelectType}

    class Subject:
        def __init__(self, state: State) -> None:
            self.state, self.hits = state, []

        def hit(self, id: str) -> None:
            self.hits.append(id)

    for name, value in workload.states[0].items():

        def variable(self: Subject, name: str = name) -> Any:
            return self.state[name]

        variable.field_type = types[type(value)]
        setattr(Subject, name, variable)

    def decide(state: State) -> list[str]:
        subject = Subject(state)
        run_all(rules, subject, subject, stop_on_first_trigger=not workload.collects)
        return subject.hits

    return decide, list if workload.collects else "".join


CONTENDERS = {
    "Turnout": turnout,
    "ZEN": gorules_zen,
    "CLIPS": clipspy,
    "business-rules": business_rules,
}


def microseconds(decide: Callable[[State], Any], states: list[State]) -> float:
    calls, start = 0, time.process_time()
    while (spent := time.process_time() - start) < SECONDS_A_ROUND:
        for state in states:
            decide(state)
        calls += len(states)
    return spent / calls * 1e6


def measure(workload: Workload) -> dict[str, float]:
    """The best round of each contender. They take turns, so that all meet the same noise."""
    entered = {name: entry for name, build in CONTENDERS.items() if (entry := build(workload))}
    states = dict.fromkeys(entered, workload.states)
    if "business-rules" in states and len(workload.rows) >= 1_000:
        states["business-rules"] = workload.states[:40]  # It takes milliseconds for each.
    answers = {
        name: [answer(decide(state)) for state in states[name]]
        for name, (decide, answer) in entered.items()
    }
    for name, given in answers.items():
        assert given == answers["Turnout"][: len(given)], f"{name} differs on {workload.name}"
    assert any(answers["Turnout"]), f"no rule of {workload.name} ever holds"
    rounds = [
        {name: microseconds(decide, states[name]) for name, (decide, _) in entered.items()}
        for _ in range(ROUNDS)
    ]
    return {name: min(times[name] for times in rounds) for name in entered}


def main(wanted: str = "") -> dict[str, dict[str, float]]:
    print(f"| µs a decision | {' | '.join(CONTENDERS)} | lead |\n|---{'|--:' * 5}|")
    results = {}
    for workload in every_workload():
        if wanted in workload.name:
            times = results[workload.name] = measure(workload)
            cells = [f"{times[name]:,.1f}" if name in times else "" for name in CONTENDERS]
            lead = min(t for name, t in times.items() if name != "Turnout") / times["Turnout"]
            print(f"| {workload.name} | {' | '.join(cells)} | {lead:.1f}x |", flush=True)
    return results


if __name__ == "__main__":
    main(*sys.argv[1:])
