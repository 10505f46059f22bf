"""The shape of a rule file. It checks files at load, and tells editors what to complete."""

from typing import Annotated, Any, Literal, NotRequired, Required

from pydantic import ConfigDict, Discriminator, Field, Tag, TypeAdapter
from typing_extensions import TypeAliasType, TypedDict

from turnout.language.operators import OPERATOR_NAMES
from turnout.limits import IDENTIFIER_CHARACTERS


def _doc(description: str) -> Any:
    return Field(description=description)


CLOSED = ConfigDict(extra="forbid", strict=True)
_LONG, _SHORT = Tag("<long>"), Tag("<short>")
_MAPPING_IS_LONG = Discriminator(lambda value: "<long>" if type(value) is dict else "<short>")
_LIST_IS_LONG = Discriminator(lambda value: "<long>" if type(value) is list else "<short>")


def condition_form(value: Any) -> str:
    keys = value if type(value) is dict else ()
    return next((f"<{key}>" for key in ("all", "any", "not") if key in keys), "<leaf>")


Name = Annotated[str, Field(min_length=1, max_length=IDENTIFIER_CHARACTERS)]
Names = Annotated[
    Annotated[list[Name], Field(min_length=1), _LONG] | Annotated[Name, _SHORT], _LIST_IS_LONG
]
Values = dict[str, Any]
TypeName = Literal["string", "number", "boolean", "datetime", "list", "object", "any"]
Expression = Annotated[
    Annotated[bool, _SHORT] | Annotated[str, _LONG],
    Discriminator(lambda value: "<short>" if type(value) is bool else "<long>"),
]


class _Closed(TypedDict):
    __pydantic_config__ = CLOSED  # type: ignore[misc]


class InputSpec(_Closed, total=False):
    type: Required[TypeName]
    options: Annotated[list[Any], Field(min_length=1), _doc("The only values allowed.")]
    default: Annotated[Any, _doc("What an absent or null value reads as.")]
    sensitive: Annotated[bool, _doc("Mask it in traces.")]
    description: str


class LabelSpec(_Closed, total=False):
    description: str
    examples: list[str]


Label = Annotated[Annotated[LabelSpec, _LONG] | Annotated[str, _SHORT], _MAPPING_IS_LONG]


class ClassifierSpec(_Closed):
    text: Annotated[str, _doc("An expression for the text to classify.")]
    labels: Annotated[
        Annotated[list[Name], Field(min_length=1), _LONG]
        | Annotated[dict[Name, Label], Field(min_length=1), _SHORT],
        _LIST_IS_LONG,
    ]
    fallback: Annotated[Name, _doc("The node to go to when the model fails or is unsure.")]
    description: NotRequired[str]


class NodeSpec(_Closed):
    default: Annotated[Name, _doc("Where the run goes when no rule says otherwise.")]
    next: NotRequired[Annotated[list[Name], _doc("The only other nodes that a rule may choose.")]]


class LeafSpec(_Closed):
    name: Annotated[str, _doc("An input, `facts.NAME`, `params.NAME` or a classifier.")]
    operator: Annotated[str, Field(json_schema_extra={"enum": [*OPERATOR_NAMES]})]
    value: NotRequired[Any]


class AllSpec(_Closed):
    all: Annotated[list["Conditions"], Field(min_length=1)]


class AnySpec(_Closed):
    any: Annotated[list["Conditions"], Field(min_length=1)]


NotSpec = TypedDict("NotSpec", {"not": "Conditions"})
NotSpec.__pydantic_config__ = CLOSED  # type: ignore[attr-defined]

Conditions = TypeAliasType(
    "Conditions",
    Annotated[
        Annotated[AllSpec, Tag("<all>")]
        | Annotated[AnySpec, Tag("<any>")]
        | Annotated[NotSpec, Tag("<not>")]
        | Annotated[LeafSpec, Tag("<leaf>")],
        Discriminator(condition_form),
    ],
)


class ActionSpec(_Closed):
    name: Annotated[Name, _doc("`route`, `set`, `add`, `output`, or one of your own actions.")]
    params: NotRequired[Values | None]


class RuleSpec(_Closed, total=False):
    id: Name
    description: str
    priority: Annotated[
        int, _doc("Higher goes first. The default is 0, and ties go by file order.")
    ]
    at: Annotated[Names, _doc("The node or nodes after which the rule applies.")]
    when: Annotated[Expression, _doc("The condition, as an expression.")]
    conditions: Annotated[Conditions, _doc("The condition, as a business-rules tree.")]
    route: Annotated[Names, _doc("The next node, or a list of nodes to fan out to.")]
    for_each: Annotated[str, _doc("A list: one branch for each `item`, with its `index`.")]
    output: Annotated[Values, _doc("Data for the caller. Start a value with `=` to compute it.")]
    set: Annotated[Values, _doc("Facts, and their new values.")]
    add: Annotated[Values, _doc("List facts, and the items to add to them.")]
    actions: list[ActionSpec]


class InvariantSpec(_Closed, total=False):
    id: Required[Name]
    description: str
    at: Names
    when: Expression
    never: Annotated[Names, _doc("Where the run never goes from `at` while `when` holds.")]
    reaching: Name
    passes: Annotated[Names, _doc("Every way to `reaching` passes at least one of these.")]


class BranchSpec(_Closed):
    node: Name
    payload: NotRequired[Values]


class ExpectSpec(_Closed, total=False):
    outcome: Literal[
        "routed", "fan_out", "needs_classification", "needs_input", "invalid_state", "step_limit"
    ]
    node: str
    rule: str
    fired: list[Name]
    output: Values
    actions: list[
        Annotated[Annotated[ActionSpec, _LONG] | Annotated[Name, _SHORT], _MAPPING_IS_LONG]
    ]
    branches: list[
        Annotated[Annotated[BranchSpec, _LONG] | Annotated[Name, _SHORT], _MAPPING_IS_LONG]
    ]
    missing: list[str]
    problems: list[str]
    classifier: str
    text: str
    path: Annotated[list[Name], _doc("The nodes of a whole run, in order.")]


Updates = Annotated[
    Annotated[list[Values], Field(min_length=1), _LONG] | Annotated[Values, _SHORT], _LIST_IS_LONG
]


class TestSpec(_Closed, total=False):
    name: Required[str]
    node: Annotated[Name, _doc("The node that just finished. The default is START.")]
    state: Values
    path: Annotated[list[Name], _doc("The nodes finished so far, ending with `node`.")]
    now: Annotated[str, _doc("What `now()` gives: RFC 3339, with an offset.")]
    labels: dict[str, str]
    updates: Annotated[dict[str, Updates], _doc("What each node merges into the state.")]
    expect: Required[ExpectSpec]


class RuleFile(_Closed, total=False):
    """One version of a Turnout rule set."""

    description: str
    inputs: Annotated[
        dict[
            str,
            Annotated[Annotated[InputSpec, _LONG] | Annotated[TypeName, _SHORT], _MAPPING_IS_LONG],
        ],
        _doc("What rules may read from the caller's state."),
    ]
    params: Annotated[Values, _doc("Named constants, read as `params.NAME`.")]
    facts: Annotated[Values, _doc("What rules derive, with starting values: `facts.NAME`.")]
    classifiers: Annotated[dict[Name, ClassifierSpec], _doc("Each is read by its name.")]
    actions: Annotated[
        dict[Name, dict[str, TypeName]], _doc("The caller's own actions, and their params.")
    ]
    nodes: Required[
        Annotated[
            dict[
                Name,
                Annotated[Annotated[NodeSpec, _LONG] | Annotated[Name, _SHORT], _MAPPING_IS_LONG],
            ],
            _doc("Every node, and where it goes when no rule says otherwise."),
        ]
    ]
    max_steps: Annotated[int, Field(ge=1, lt=2**31), _doc("The longest run. The default is 100.")]
    record: Annotated[Literal["state", "inputs"], _doc("How much of the state a trace keeps.")]
    rules: Required[list[RuleSpec]]
    invariants: list[InvariantSpec]
    tests: list[TestSpec]


RULE_FILE = TypeAdapter(RuleFile)


def json_schema() -> dict[str, Any]:
    schema = RULE_FILE.json_schema()
    schema["properties"]["$schema"] = {"type": "string"}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
