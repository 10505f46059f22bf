"""From a model to a request that the engine can decide."""

from copy import deepcopy
from fractions import Fraction
from typing import Any

from turnout.analysis.findings import Request
from turnout.analysis.symbolic.logic import Model, Term
from turnout.analysis.symbolic.space import (
    ANYWHERE,
    EARLIEST,
    EPOCH,
    LATEST,
    MICROSECOND,
    NO_LABEL,
    Cell,
    Space,
    Tag,
)
from turnout.analysis.symbolic.values import Form, Known, Symbol
from turnout.analysis.witness.texts import LONGEST, Texts
from turnout.engine.values import LARGEST_NUMBER
from turnout.language.model import START
from turnout.language.tree import Kind


class Builder:
    def __init__(self, space: Space, model: Model) -> None:
        self._space, self._model = space, model
        self.texts = Texts(space, model)
        self.inexact: list[tuple[Term, Fraction]] = []  # numbers that no int or float equals
        self._containers: dict[Cell, Any] = {}

    def request(self, wants_path: bool, wants_clock: bool) -> Request:
        space = self._space
        names = {number: text for text, number in space.texts.items()}
        labels = {name: self._model.whole(label) for name, label in space.labels.items()}
        return Request(
            space.node,
            deepcopy(self._object(space.state)),
            {name: names[label] for name, label in labels.items() if label != NO_LABEL},
            self._path() or None if wants_path or space.reads_path else None,
            self._datetime(space.clock) if wants_clock or space.clock.has("microseconds") else None,
        )

    def _path(self) -> list[str]:
        space, whole = self._space, self._model.whole
        path = [node for node, visits in space.visited.items() for _ in range(whole(visits))]
        last = [] if space.node in (START, ANYWHERE) else [space.node]
        steps = whole(space.steps) if space.reads_path else len(last)
        if space.node in path:
            path.remove(space.node)
        return space.uncounted()[:1] * (steps - len(path) - len(last)) + path + last

    def _contents(self, cell: Cell) -> Any:
        match self._tag(cell):
            case Tag.STRING if cell.has("is_datetime") and self._model.holds(cell.is_datetime):
                return self._datetime(cell)
            case Tag.STRING:
                return self.texts.of(cell)
            case Tag.NUMBER:
                return self._number(cell)
            case Tag.FALSE | Tag.TRUE as tag:
                return tag is Tag.TRUE
            case Tag.LIST:
                return self._beside_twins(cell, self._list(cell))
            case Tag.OBJECT:
                return self._beside_twins(cell, self._object(cell))
        return None

    def _tag(self, cell: Cell) -> Tag:
        return Tag(self._model.whole(cell.tag)) if cell.has("tag") else Tag.ABSENT

    def _scalar(self, form: Form) -> Any:
        if isinstance(form, Symbol) and form.kind is Kind.STRING:
            return self.texts.of(form.cell)
        if isinstance(form, Symbol) and form.kind is Kind.NUMBER:
            return self._number(form.cell)
        return form.value if isinstance(form, Known) else None

    def _number(self, cell: Cell) -> int | float:
        exact = self._model.number(cell.number) if cell.has("number") else Fraction(1)
        is_whole = exact.denominator == 1 or abs(exact) > LARGEST_NUMBER
        number = int(exact) if is_whole else float(exact)
        if number != exact:
            self.inexact.append((cell.number, exact))
        return number

    def _datetime(self, cell: Cell) -> str:
        count = self._model.whole(cell.microseconds) if cell.has("microseconds") else 0
        moment = EPOCH + min(max(count, EARLIEST), LATEST) * MICROSECOND
        return moment.isoformat().replace("+00:00", "Z")

    def _object(self, cell: Cell) -> dict[str, Any]:
        fields: dict[str, Any] = {}
        for key, child in cell.children.items():
            if key.kind is Kind.STRING and self._tag(child) is not Tag.ABSENT:
                fields.setdefault(self._scalar(key), self._contents(child))
        fields.update({f"other{n}": 0 for n in range(self._length(cell) - len(fields))})
        return fields

    def _list(self, cell: Cell) -> list[Any]:
        length, unroll = self._length(cell), self._space.unroll
        items = [self._contents(cell.child(Known(n))) for n in range(min(length, unroll))]
        if length > unroll:
            members = self._space.members.get(cell, {}).items()
            items += [
                self._scalar(item) for (item, _), found in members if self._model.holds(found)
            ]
            items += [items[unroll - 1]] * (length - len(items))
        for key, child in cell.children.items():
            index = self._scalar(key) if key.kind is Kind.NUMBER else None
            is_own = isinstance(key, Symbol) or length > unroll
            if is_own and type(index) is int and -len(items) <= index < len(items):
                items[index] = self._contents(child)
        return items

    def _length(self, cell: Cell) -> int:
        return min(self._model.whole(cell.length), LONGEST) if cell.has("length") else 0

    def _beside_twins(self, cell: Cell, container: Any) -> Any:
        """Makes it equal to, or other than, each container that a rule compares it with."""
        for one, other, equal in self._space.twins:
            twin: Any = self._containers.get(other if one is cell else one)
            if cell not in (one, other) or type(twin) is not type(container):
                continue
            if self._model.holds(equal):
                if isinstance(container, dict):
                    twin.update(container)
                container = twin
            elif twin == container:
                container = _marked(container, len(self._containers))
        self._containers[cell] = container
        return container


def _marked(container: Any, mark: int) -> Any:
    return {**container, "other": mark} if isinstance(container, dict) else [*container[:-1], mark]
