"""The operators of a `conditions` leaf: those of business-rules, and their negations."""

from turnout.language.tree import Kind

_TEXTS = ((Kind.STRING, Kind.STRING),)
_NUMBERS = ((Kind.NUMBER, Kind.NUMBER),)
_LISTS = ((Kind.LIST, Kind.LIST),)

# The kinds that each operator takes: the subject's, then the value's if it has one.
OPERATORS: dict[str, tuple[tuple[Kind, ...], ...]] = {
    "equal_to": _TEXTS + _NUMBERS,
    "equal_to_case_insensitive": _TEXTS,
    "starts_with": _TEXTS,
    "ends_with": _TEXTS,
    "matches_regex": _TEXTS,
    "non_empty": ((Kind.STRING,),),
    "greater_than": _NUMBERS,
    "greater_than_or_equal_to": _NUMBERS,
    "less_than": _NUMBERS,
    "less_than_or_equal_to": _NUMBERS,
    "is_true": ((Kind.BOOLEAN,),),
    "is_false": ((Kind.BOOLEAN,),),
    "contains": (*_TEXTS, (Kind.LIST, Kind.ANY)),
    "does_not_contain": ((Kind.LIST, Kind.ANY),),
    "contains_all": _LISTS,
    "is_contained_by": _LISTS,
    "shares_at_least_one_element_with": _LISTS,
    "shares_exactly_one_element_with": _LISTS,
    "shares_no_elements_with": _LISTS,
}

# Each negation, and the operator that it negates.
NEGATIONS = {
    "does_not_contain": "contains",
    "does_not_contain_all": "contains_all",
    "does_not_start_with": "starts_with",
    "does_not_end_with": "ends_with",
    "does_not_match_regex": "matches_regex",
    "is_empty": "non_empty",
    "is_not_contained_by": "is_contained_by",
    **{f"not_{name}": name for name in OPERATORS if name != "does_not_contain"},
}

OPERATOR_NAMES = tuple(OPERATORS | NEGATIONS)


def takes_value(operator: str) -> bool:
    return len(OPERATORS[operator][0]) == 2
