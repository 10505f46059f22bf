"""Strings on which the opaque tests come out as they do in a model."""

from collections.abc import Iterator
from itertools import count, islice
from typing import NamedTuple

from turnout.analysis.symbolic.logic import Formula, Model, key_of, not_
from turnout.analysis.symbolic.space import Cell, Probe, Space
from turnout.analysis.symbolic.values import Form, Known, Symbol
from turnout.engine.values import Unusable
from turnout.language.tree import Expr, Kind

LONGEST = 100_000
_MOST_CANDIDATES = 40


class _Trial(NamedTuple):
    probe: Probe
    position: int  # of the text among the arguments
    arguments: list[object]
    wanted: bool  # whether the probe is true in the model


class Texts:
    def __init__(self, space: Space, model: Model) -> None:
        self._space, self._model = space, model
        self._constants = {number: text for text, number in space.texts.items()}
        self._spare = (t for n in count() if (t := _filler(n)) not in space.texts)
        self._fillers: dict[int | Cell, str] = {}
        self._chosen: dict[int | Cell, str] = {}
        self._tried: dict[Cell, list[_Trial]] = {}
        # Combinations of verdicts for which no string was found.
        self.unmet: list[list[Formula]] = []
        self.blamed: list[Expr] = []  # the tests behind those verdicts

    def of(self, cell: Cell) -> str:
        if (constant := self._constant(cell)) is not None:
            return constant
        key = self._model.whole(cell.text) if cell.linked else cell
        if key not in self._chosen:
            self._chosen[key] = self._best(cell)
        return self._chosen[key]

    def _constant(self, cell: Cell) -> str | None:
        text = self._constants.get(self._model.whole(cell.text)) if cell.has("text") else None
        return text if text is not None and (cell.linked or text in cell.compared_with) else None

    def _plain(self, form: Form) -> object:
        """A value that takes no clue into account."""
        if isinstance(form, Known):
            return form.value
        if not isinstance(form, Symbol) or form.kind is not Kind.STRING:
            return None
        if (constant := self._constant(form.cell)) is not None:
            return constant
        key = self._model.whole(form.cell.text) if form.cell.has("text") else form.cell
        if key not in self._fillers:
            self._fillers[key] = next(self._spare)
        return self._fillers[key]

    def _best(self, cell: Cell) -> str:
        best, fewest = "", None
        for text in islice(self._candidates(cell), _MOST_CANDIDATES):
            misses = list(self._misses(cell, text))
            if fewest is None or len(misses) < len(fewest):
                best, fewest = text, misses
            if not misses:
                return best
        true = [probe.result.true for probe, _, _ in self._clues(cell) if probe.clue]
        at_odds = {*map(key_of, true), *(key_of(it) for it, _ in fewest or [])}
        self.blamed += [p.source for p in self._space.probes if key_of(p.result.true) in at_odds]
        self.unmet.append([*(it if wanted else not_(it) for it, wanted in fewest or []), *true])
        return best

    def _candidates(self, cell: Cell) -> Iterator[str]:
        filler = str(self._plain(Symbol(Kind.STRING, cell)))
        places: dict[str, list[str]] = {"whole": [], "start": [], "within": [], "end": []}
        for _, place, samples in self._clues(cell):
            places[place].append(self._quietest(cell, samples))
        start, end = (max(places[place], key=len, default="") for place in ("start", "end"))
        words = [word for word in dict.fromkeys(places["within"]) if word not in (start, end)]
        drafts = [
            *places["whole"],
            " ".join(filter(None, [start, *words, end])) or filler,
            " ".join(filter(None, [start, *reversed(words), end])),
            "".join([start, *words, end]),
            *words,
        ]
        length = min(self._length(cell), LONGEST)
        yield from self._beside_bounds(cell)
        for draft in dict.fromkeys(drafts):
            stem, padding = draft.removesuffix(end), "." * (length - len(draft))
            yield stem + padding + draft[len(stem) :]
            if not any(places.values()) and length:
                yield draft[:length]
            yield from (f"{draft} {filler}", f"{filler} {draft}", draft.upper(), draft.lower())
            yield from (f"{draft} ", draft + filler, filler + draft, f"{filler} {draft} {filler}")
        yield from ("0", "a", "~")

    def _beside_bounds(self, cell: Cell) -> Iterator[str]:
        """Texts just above all that it must follow, and just below all that it must precede."""
        bounds: dict[bool, list[str]] = {True: [], False: []}
        for probe, position, _, wanted in self._trials(cell):
            if probe.name == "<" and wanted:
                bounds[position == 1].append(str(self._plain(probe.arguments[1 - position])))
        if bounds[True]:
            yield from (max(bounds[True]) + suffix for suffix in "0 ")
        if bounds[False]:
            yield min(bounds[False])[:-1]

    def _length(self, cell: Cell) -> int:
        """Its own, or that of a text made from it."""
        if cell.has("length"):
            return self._model.whole(cell.length)
        made = (self._length(derived) for probe in cell.probes if (derived := _derived(probe)))
        return max(made, default=0)

    def _quietest(self, cell: Cell, samples: list[str]) -> str:
        """The first sample that makes no test true that should be false."""
        if len(samples) == 1:
            return samples[0]
        quiet = (s for s in samples if all(wanted for _, wanted in self._misses(cell, s)))
        return next(quiet, samples[0])

    def _clues(self, cell: Cell) -> Iterator[tuple[Probe, str, list[str]]]:
        for probe, position, _, wanted in self._trials(cell):
            if position == 0 and probe.clue and wanted:
                yield probe, probe.clue.place, [str(self._plain(s)) for s in probe.clue.samples]
            elif position == 0 and not probe.clue and (derived := _derived(probe)):
                if derived.linked or self._constant(derived) is not None:
                    yield probe, "whole", [str(self._plain(Symbol(Kind.STRING, derived)))]
                yield from self._clues(derived)

    def _misses(self, cell: Cell, text: str) -> Iterator[tuple[Formula, bool]]:
        """Each formula about the cell that this text gets wrong, with its truth in the model."""
        constant = self._constant(cell)
        if constant is not None and text != constant:
            yield cell.text == self._space.text_id(constant), True
        elif constant is None and text in cell.compared_with:
            yield cell.text == self._space.text_id(text), False
        for probe, position, arguments, wanted in self._trials(cell):
            arguments[position] = text
            try:
                real = probe.run(*arguments)
            except Unusable:
                continue
            if type(real) is bool:
                if real is not wanted:
                    yield probe.result.true, wanted
            elif derived := _derived(probe):
                yield from self._misses(derived, real)
            elif cell.has("length") and real != (length := self._model.whole(cell.length)):
                yield cell.length == length, True

    def _trials(self, cell: Cell) -> list[_Trial]:
        if cell not in self._tried:
            own = Symbol(Kind.STRING, cell)
            self._tried[cell] = [
                _Trial(
                    probe,
                    probe.arguments.index(own),
                    [*map(self._plain, probe.arguments)] if probe.arguments[1:] else [None],
                    self._model.holds(probe.result.true),
                )
                for probe in cell.probes
            ]
        return self._tried[cell]


def _derived(probe: Probe) -> Cell | None:
    """The cell of the string that the probe makes, such as `text.lower()`."""
    form = next(iter(probe.result.cases))
    return form.cell if isinstance(form, Symbol) and form.kind is Kind.STRING else None


def _filler(number: int) -> str:
    return "xyzqw"[number] if number < 5 else f"x{number}"
