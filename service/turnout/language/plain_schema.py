"""The shape of a plain business-rules file: as much as the library needs, and no more."""

from typing import Annotated, Any, NotRequired

from pydantic import ConfigDict, Discriminator, Field, Tag, TypeAdapter
from typing_extensions import TypeAliasType, TypedDict

from turnout.language.schema import CLOSED, condition_form


class _Open(TypedDict):
    __pydantic_config__ = ConfigDict(extra="ignore", strict=True)  # type: ignore[misc]


class PlainLeaf(_Open):
    name: str
    operator: str


class PlainAll(TypedDict):
    __pydantic_config__ = CLOSED  # type: ignore[misc]
    all: Annotated[list["PlainConditions"], Field(min_length=1)]


class PlainAny(TypedDict):
    __pydantic_config__ = CLOSED  # type: ignore[misc]
    any: Annotated[list["PlainConditions"], Field(min_length=1)]


PlainNot = TypedDict("PlainNot", {"not": "PlainConditions"})
PlainNot.__pydantic_config__ = CLOSED  # type: ignore[attr-defined]

PlainConditions = TypeAliasType(
    "PlainConditions",
    Annotated[
        Annotated[PlainAll, Tag("<all>")]
        | Annotated[PlainAny, Tag("<any>")]
        | Annotated[PlainNot, Tag("<not>")]
        | Annotated[PlainLeaf, Tag("<leaf>")],
        Discriminator(condition_form),
    ],
)

# The library reads `params: []`, `""` and null as no params.
Params = Annotated[
    Annotated[dict[str, Any], Tag("<given>")] | Annotated[Any, Tag("<none>")],
    Discriminator(lambda params: "<given>" if params else "<none>"),
]


class PlainAction(_Open):
    name: str
    params: NotRequired[Params]


class PlainRule(_Open):
    conditions: PlainConditions
    actions: NotRequired[list[PlainAction] | None]


PLAIN_FILE = TypeAdapter(list[PlainRule])
