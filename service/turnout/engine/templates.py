"""The Python that each check and operation compiles to. `v` is scratch, and `bail()` raises."""

from turnout.language.tree import Kind

STRING, NUMBER, LIST = Kind.STRING, Kind.NUMBER, Kind.LIST
_TIMES = (Kind.DATETIME, Kind.DURATION)

CHECKS = {
    STRING: "(v if type(v := {}) is str else bail())",
    NUMBER: "(v if type(v := {}) is int or type(v) is float and v - v == 0 else bail())",
    Kind.BOOLEAN: "(v if type(v := {}) is bool else bail())",
    LIST: "(v if type(v := {}) is list else bail())",
    Kind.OBJECT: "(v if type(v := {}) is dict else bail())",
    Kind.ANY: "(v if type(v := {}) in ALWAYS_VALID or type(v) is float and v - v == 0 else bail())",
}

# Calls that Python's own operators compute exactly, once the kinds of the arguments are known.
INLINE: dict[tuple[str | Kind, ...], str] = {
    **{
        (sign, kind, kind): f"({{}} {sign} {{}})"
        for sign in ("==", "!=", "<", "<=", ">", ">=")
        for kind in (NUMBER, *_TIMES)
    },
    **{
        (sign, kind, kind): f"({{}} {sign} {{}})"
        for sign in ("==", "!=")
        for kind in (STRING, Kind.BOOLEAN)
    },
    **{
        (sign, NUMBER, NUMBER): f"(v if -LARGEST <= (v := {{}} {sign} {{}}) <= LARGEST else bail())"
        for sign in ("+", "-", "*", "/", "//", "%")
    },
    **{(sign, a, b): f"({{}} {sign} {{}})" for sign in "+-" for a in _TIMES for b in _TIMES},
    **{("in", STRING, kind): "({} in {})" for kind in (STRING, Kind.OBJECT)},
    **{("len", kind): "len({})" for kind in (STRING, LIST, Kind.OBJECT)},
    **{(method, STRING): f"{{}}.{method}()" for method in ("lower", "upper", "strip")},
    **{(method, STRING, STRING): f"{{}}.{method}({{}})" for method in ("startswith", "endswith")},
    ("truth", LIST): "bool({})",
}

TEXT_OPERATORS = {
    "equal_to": "({0} == {1})",
    "equal_to_case_insensitive": "({0}.lower() == {1}.lower())",
    "starts_with": "{0}.startswith({1})",
    "ends_with": "{0}.endswith({1})",
}

# The subject, the value, then the edges of the tolerance, between which the library decides.
NUMBER_OPERATORS = {
    "equal_to": "((v := {0}) == {1} or {2} <= v <= {3} and bail())",
    "greater_than": "((v := {0}) > {3} or v > {1} and bail())",
    "less_than": "((v := {0}) < {2} or v < {1} and bail())",
    "greater_than_or_equal_to": "((v := {0}) >= {1} or v >= {2} and bail())",
    "less_than_or_equal_to": "((v := {0}) <= {1} or v <= {3} and bail())",
}

# Text or a list of text. The subject, the value, then the value in lower case.
CONTAINS = (
    "({1} in v if type(v := {0}) is str"
    " else {2} in [*map(lower, v)] if type(v) is list else bail())"
)

# A list of text, then the value's strings as a set in lower case.
LIST_OPERATORS = {
    "does_not_contain": "{1}.isdisjoint([*map(lower, {0})])",
    "shares_no_elements_with": "{1}.isdisjoint([*map(lower, {0})])",
    "shares_at_least_one_element_with": "(not {1}.isdisjoint([*map(lower, {0})]))",
    "contains_all": "{1}.issubset([*map(lower, {0})])",
    "is_contained_by": "{1}.issuperset([*map(lower, {0})])",
}
