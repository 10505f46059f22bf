"""The errors for decisions that give a run nowhere to go."""

from typing import Any

from turnout.engine import Decision, Outcome
from turnout.errors import TurnoutError


class RunStopped(TurnoutError):
    """The rules chose no next node. `decision` says why, and `state` is what they were shown."""

    def __init__(self, message: str, decision: Decision, state: Any = None) -> None:
        super().__init__(message, decision)  # as arguments, so that it can be pickled and copied
        self.decision = decision
        self.state = state

    def __str__(self) -> str:
        return str(self.args[0])


class NeedsInput(RunStopped):
    """The paths in `decision.missing` are absent. Supply them and go on."""


class InvalidState(RunStopped):
    """The values in `decision.problems` cannot be used."""


class StepLimit(RunStopped):
    """The run has taken its rule set's `max_steps`."""


def stop(ruleset: str, node: str, decision: Decision, state: Any) -> RunStopped:
    place = f"run {decision.run_id} of `{ruleset}` stopped at `{node}`"
    if decision.outcome is Outcome.NEEDS_INPUT:
        paths = ", ".join(f"`{path}`" for path in decision.missing)
        return NeedsInput(f"{place}: it needs {paths}", decision, state)
    if decision.outcome is Outcome.INVALID_STATE:
        return InvalidState(f"{place}: {describe_problems(decision)}", decision, state)
    return StepLimit(f"{place}: it has reached `max_steps`", decision, state)


def describe_problems(decision: Decision) -> str:
    return "; ".join(
        f"`{problem.path}`: expected {problem.expected}, got {problem.got}"
        for problem in decision.problems
    )
