"""Closes a set of Horn clauses on the Rete network of durable-rules.

That engine crashes, hangs or answers wrongly on much ordinary input, so it is given the least that
does the job: integer atoms, clauses of at most two premises, and small rulesets.
"""

import threading
import weakref
from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import durable_rules_engine as native
import msgspec

# It hangs near 512 sibling conditions, and crashes when 256 rules share one.
_CLAUSES_PER_RULESET = 200
# Deleting a session in which nothing fired crashes, so one rule always matches this atom.
_SENTINEL = 0

Clause = tuple[tuple[int, ...], int]  # premises, conclusion; atoms count from 1

_names = count()
# The engine keeps its rulesets in one unguarded table. A finalizer may run inside a call.
_lock = threading.RLock()


class Rete:
    def __init__(self, clauses: Sequence[Clause]) -> None:
        starts = range(0, len(clauses), _CLAUSES_PER_RULESET)
        self._rulesets = [_Ruleset(clauses[n : n + _CLAUSES_PER_RULESET]) for n in starts]

    def close(self, atoms: Iterable[int]) -> set[int]:
        """These atoms, and all that follow from them."""
        known = set(atoms)
        stable = False
        while not stable:
            before = len(known)
            for ruleset in self._rulesets:
                ruleset.extend(known)
            stable = len(known) == before or len(self._rulesets) == 1
        return known


class _Ruleset:
    def __init__(self, clauses: Sequence[Clause]) -> None:
        numbered = {
            f"r{n}": clause for n, clause in enumerate([((_SENTINEL,), _SENTINEL), *clauses])
        }
        self._conclusions = {name: conclusion for name, (_, conclusion) in numbered.items()}
        self._premises = {atom for premises, _ in clauses for atom in premises}
        definition = {
            name: {"all": [{f"m{n}": {"atom": atom}} for n, atom in enumerate(set(premises))]}
            for name, (premises, _) in numbered.items()
        }
        with _lock:
            self._handle = native.create_ruleset(f"turnout{next(_names)}", _json(definition))
        weakref.finalize(self, _delete, self._handle)

    def extend(self, known: set[int]) -> None:
        with _lock:
            session = self._assert(_SENTINEL)
            try:
                native.start_action_for_state(self._handle, session)
                for atom in known & self._premises:
                    self._assert(atom)
                while fired := native.complete_and_start_action(self._handle, session):
                    (name,) = msgspec.json.decode(fired)
                    if (atom := self._conclusions[name]) not in known:
                        known.add(atom)
                        if atom in self._premises:
                            self._assert(atom)
            finally:
                native.delete_state(self._handle, "1")

    def _assert(self, atom: int) -> Any:
        _, session = native.assert_fact(self._handle, _json({"sid": "1", "id": atom, "atom": atom}))
        return session


def _delete(handle: Any) -> None:
    with _lock:
        native.delete_ruleset(handle)


def _json(value: Any) -> str:
    return msgspec.json.encode(value).decode()
