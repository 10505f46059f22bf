import json as standard_json

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw, json
from msgspec.structs import replace

from tests.traces.records import Rules, classification, step
from turnout.engine import MASKED
from turnout.traces import MASK, Masker, restored, state_of

SECRET = "hunter2-swordfish"
EMAIL = "ada@example.com"
SECRET_KEYS = [
    *("password", "PASSWORD", "db_password", "passwd", "password_hash", "password2", "apiKey"),
    *("api_key", "X-Api-Key", "OPENAI_API_KEY", "access_token", "refreshToken", "token"),
    *("Authorization", "client_secret", "aws_secret_access_key", "private-key", "Set-Cookie"),
    *("credentials", "user[password]", "SECRET_KEY_BASE"),
]
PLAIN_KEYS = [
    *("max_tokens", "input_tokens", "token_count", "tokenizer", "secretary", "author", "key"),
    *("password_attempts", "keyboard", "idempotency_key", "passenger"),
]
INPUTS = """
inputs:
  customer.email: {type: string, sensitive: true}
  customer.tier: string
  cards[].number: {type: string, sensitive: true}
  cards[].brand: string
  salary: {type: number, sensitive: true}
  message: string
  limits: object
actions: {notify: {to: string, team: string}}
"""
STATE = {
    "customer": {"email": EMAIL, "tier": "gold"},
    "cards": [{"number": "4111-1111", "brand": "visa"}, {"number": "5500-0004", "brand": "mc"}],
    "salary": 9100,
    "message": "hello",
    "limits": {},
}


def with_rule(rule, more=""):
    nodes = "nodes: {START: END, a: END}\n"
    return Rules(f"{INPUTS}{nodes}rules:\n  - {{id: r, at: START, {rule}}}\n{more}")


def stored(record):
    return json.encode(record).decode()


@pytest.mark.parametrize("key", SECRET_KEYS)
def test_a_key_named_like_a_secret_is_masked_at_any_depth(key):
    record = Rules().record({"a": [{key: SECRET, "b": 1}]})
    assert json.decode(record.state) == {"a": [{key: MASK, "b": 1}]}
    assert record.masked == (("state", "a", 0, key),)


@pytest.mark.parametrize("key", PLAIN_KEYS)
def test_a_state_with_nothing_to_mask_keeps_its_bytes(key):
    state = f'{{ "{key}": 1.50, "text": "my password: is a token" }}'.encode()
    record = Rules().record(state)
    assert (bytes(record.state), record.masked) == (state, ())


@given(st.sampled_from(SECRET_KEYS), st.data(), st.text(" \t\r\n", max_size=3))
def test_no_spelling_of_a_key_in_json_hides_it(key, data, gap):
    forms = ([char, char.swapcase(), f"\\u{ord(char):04x}", f"\\u{ord(char):04X}"] for char in key)
    spelled = "".join(data.draw(st.sampled_from(choices)) for choices in forms)
    assert SECRET not in stored(Rules().record(f'{{"{spelled}"{gap}:{gap}"{SECRET}"}}'.encode()))


@pytest.mark.parametrize(
    "state",
    [
        f'{{"password": "{SECRET}", "password": null}}',
        f'{{"a": {{"password": "{SECRET}"}}, "a": 1}}',
        f'{{"customer": {{"email": "{SECRET}"}}, "customer": {{}}}}',
    ],
)
def test_a_duplicate_key_hides_nothing(state):
    assert SECRET not in stored(with_rule("route: a").record(state.encode()))


@pytest.mark.parametrize("cut", [None, -1])
def test_a_secret_in_a_tool_calls_json_arguments_is_masked(cut):
    arguments = standard_json.dumps({"user": "ada", "api_key": SECRET}, indent=1)[:cut]
    record = Rules().record({"arguments": arguments, "other": '{"max_tokens": 5}'})
    assert json.decode(record.state) == {"arguments": MASK, "other": '{"max_tokens": 5}'}


def test_null_and_booleans_under_secret_names_stay_for_replay():
    state = {"has_password": True, "token": None}
    assert state_of(Rules().record(state)) == state


def test_sensitive_inputs_are_masked_and_the_rest_is_exact():
    record = with_rule("route: a").record(STATE | {"id": 2**80 + 1})
    assert state_of(record) == STATE | {
        "customer": {"email": MASKED, "tier": "gold"},
        "cards": [{"number": MASKED, "brand": "visa"}, {"number": MASKED, "brand": "mc"}],
        "salary": MASKED,
        "id": 2**80 + 1,
    }


@pytest.mark.parametrize("customer", [EMAIL, [{"email": EMAIL}], {"email": {"home": EMAIL}}])
def test_a_sensitive_input_in_the_wrong_shape_is_masked_too(customer):
    assert EMAIL not in stored(with_rule("route: a").record({"customer": customer}))


def test_a_callers_own_mask_is_only_text():
    assert state_of(Rules().record({"a": MASK, "token": SECRET})) == {"a": MASK, "token": MASKED}


@pytest.mark.parametrize(
    "value",
    [
        "customer.email",
        "customer.email.upper()[:3]",
        "salary * 2",
        "1 if salary > 5 else 2",
        "len(customer.email)",
        "[card.number[-4:] for card in cards]",
        "[card.brand for card in cards if card.number.startswith('4')]",
        "[n[:2] for n in [card.number for card in cards]]",
        "get(limits[customer.email], 3)",
        "facts.second",
    ],
)
def test_an_output_computed_from_a_sensitive_input_is_masked_in_the_trace_alone(value):
    facts = """  - {id: second, set: {second: = facts.first + 1}}
  - {id: first, when: salary > 5, set: {first: 7}}
facts: {first: 0, second: 0}"""
    rules = with_rule(f'output: {{value: "= {value}", tier: = customer.tier}}', facts)
    record = rules.record(STATE)
    assert record.output == {"value": MASK, "tier": "gold"}
    assert restored(record).output == {"value": MASKED, "tier": "gold"}
    assert rules.answer == replace(
        rules.router.decide(STATE), run_id="run", decision_id=record.decision_id
    )


@pytest.mark.parametrize(
    ("value", "expected"), [("len(cards)", 2), ("[card.brand for card in cards]", ["visa", "mc"])]
)
def test_an_output_that_only_passes_near_a_sensitive_input_is_kept(value, expected):
    assert with_rule(f'output: {{v: "= {value}"}}').record(STATE).output == {"v": expected}


def test_payloads_and_action_params_are_masked_by_what_they_read():
    payload = 'output: {end: "= item.number[-4:]", brand: = item.brand, n: = index}'
    notify = "actions: [{name: notify, params: {to: = customer.email.upper(), team: ops}}]"
    record = restored(with_rule(f"route: a, for_each: cards, {payload}, {notify}").record(STATE))
    assert record.branches[1].payload == {"end": MASKED, "brand": "mc", "n": 1}
    assert record.actions[0].params == {"to": MASKED, "team": "ops"}


def test_what_is_computed_from_a_secret_named_key_is_masked():
    rule = "{id: r, at: START, output: {header: \"= 'key=' + api_key[:5]\"}}"
    record = Rules(f"nodes: {{START: END}}\nrules: [{rule}]").record({"api_key": SECRET})
    assert record.output == {"header": MASK}


def test_a_secret_named_output_is_masked_along_with_its_source():
    rules = Rules("nodes: {START: END}\nrules: [{id: r, at: START, output: {token: = grant}}]")
    assert SECRET not in stored(rules.record({"grant": SECRET}))


def test_a_missing_path_does_not_quote_a_sensitive_key():
    rules = with_rule("when: \"limits[customer.email[:3]] > 1 and message == ''\", route: a")
    record = rules.record({"customer": {"email": EMAIL}, "limits": {}})
    assert rules.answer.missing == ["limits.ada", "message"]
    assert record.missing == [MASK, "message"]


def test_copies_of_a_masked_value_are_masked_wherever_they_are():
    copies = {"message": f"write to {EMAIL}!", "cc": [EMAIL], "limits": {EMAIL: 1, "other": 2}}
    state = json.decode(with_rule("route: a").record(STATE | copies).state)
    assert (state["message"], state["cc"]) == (MASK, [MASK])
    assert state["limits"] == {"other": 2, MASK: MASK}


def test_a_password_that_is_a_field_name_or_very_short_masks_nothing_else():
    state = {"password": "password", "token": "a", "note": "a"}
    assert state_of(Rules().record(state)) == {"password": MASKED, "token": MASKED, "note": "a"}


def test_a_whole_copy_is_found_among_many_masked_values():
    state = {"secrets": [f"secret-{n:04}" for n in range(500)], "copy": "secret-0499"}
    assert state_of(Rules().record(state))["copy"] is MASKED


def classifying(text):
    labels = "labels: {refund: Money back, other: Anything else}"
    more = f"classifiers: {{intent: {{text: {text}, {labels}, fallback: a}}}}"
    return with_rule("when: intent == 'refund', route: a", more)


def test_a_classifiers_text_is_masked_where_it_reads_a_sensitive_input():
    rules = classifying("customer.email.upper()")
    assert rules.record(STATE).text == MASK
    assert rules.masker.classification(classification(text=rules.answer.text)).text == MASK
    assert rules.masker.reads_sensitive("intent")


def test_a_classified_text_is_kept_only_if_it_was_checked_against_its_run():
    rules = classifying("message")
    assert rules.record(STATE).text == "hello"
    texts = [("run", "hello"), ("run", f"I am {EMAIL}"), ("unseen", "hello")]
    records = [rules.masker.classification(classification(run, text=text)) for run, text in texts]
    assert [record.text for record in records] == ["hello", MASK, MASK]


def test_a_step_is_masked_by_names_and_by_what_its_run_held():
    rules = with_rule("route: a")
    rules.record(STATE)
    record = rules.masker.step(
        step(
            input=Raw(json.encode({"to": {"email": "eve@example.com"}, "token": SECRET})),
            output=Raw(json.encode([f"sent to {EMAIL}", "done"])),
            error=f"{SECRET} may not pay 9100 to eve@example.com",
        )
    )
    assert json.decode(record.input) == {"to": {"email": MASK}, "token": MASK}
    assert json.decode(record.output) == [MASK, "done"]
    assert record.error == f"{MASK} may not pay {MASK} to {MASK}"


def test_an_error_that_cannot_be_checked_against_sensitive_inputs_is_masked():
    assert with_rule("route: a").masker.step(step(error=f"no user {EMAIL}")).error == MASK


@pytest.mark.parametrize(
    "text",
    [
        "GET /v1?api_key={}&page=2 failed",
        "KeyError in {{'password': '{}'}} failed",
        "Authorization: Bearer {} failed",
        "postgresql://ada:{}@db/shop failed",
    ],
)
def test_an_error_loses_what_reads_like_a_secret_and_keeps_the_rest(text):
    error = Masker(None).step(step(error=text.format(SECRET))).error
    assert SECRET not in error
    assert error.endswith(" failed")


INPUTS_ONLY = """
record: inputs
inputs: {order.amount: number, "order.items[].sku": string}
nodes: {START: END, a: END, b: END}
rules:
  - {id: big, at: START, when: order.amount > 5 and len(order.items) > 1, route: a}
  - {id: each, at: a, for_each: order.items, route: b, output: {item: = item}}
"""
ORDER = {"amount": 9, "items": [{"sku": "x", "note": "n"}, {"note": "m"}], "address": "Elm St"}


def test_record_inputs_keeps_only_declared_inputs_of_states_and_steps():
    rules, state = Rules(INPUTS_ONLY), {"order": ORDER, "chat": "private"}
    kept = {"order": {"amount": 9, "items": [{"sku": "x"}, {}]}}
    assert state_of(rules.record(state)) == kept
    assert json.decode(rules.masker.step(step(input=Raw(json.encode(state)))).input) == kept


@pytest.mark.parametrize("node", ["START", "a"])
@pytest.mark.parametrize("order", [ORDER, "Elm St", 7, [ORDER], {"amount": 9, "items": {"a": 1}}])
def test_record_inputs_leaves_enough_to_decide_the_same_again(order, node):
    rules = Rules(INPUTS_ONLY)
    record = rules.record({"order": order}, node)
    assert "Elm St" not in stored(record)
    again = rules.router.decide(state_of(record), node)
    assert again == rules.router.decide({"order": order}, node)


def test_a_value_that_is_part_of_the_mask_does_not_garble_an_error():
    secrets = Raw(json.encode({"secrets": [SECRET, "ask"]}))
    record = Masker(None).step(step(input=secrets, error=f"{SECRET} at redis://ada:pw@cache/0"))
    assert record.error == f"{MASK} at redis://ada:{MASK}@cache/0"


def test_a_computed_output_stays_masked_when_the_caller_merges_it_into_the_state():
    rules = Rules("""
inputs: {user.email: {type: string, sensitive: true}, user.tier: string, up: string, token: string}
nodes: {START: a, a: END}
rules:
  - {id: second, at: a, output: {short: "= up[:3]"}}
  - id: first
    at: START
    output: {up: = user.email.upper(), who: = user, tier: = user.tier, hint: "= token[:4]"}
""")
    who = {"email": "a@b.c", "tier": "gold"}
    merged = {"up": "A@B.C", "short": "A@B", "who": who, "tier": "gold", "hint": "hunt"}
    masked = merged | {"up": MASK, "short": MASK, "who": who | {"email": MASK}, "hint": MASK}
    assert json.decode(rules.masker.step(step(input=Raw(json.encode(merged)))).input) == masked
    assert json.decode(rules.record(merged, "a").state) == masked


@pytest.mark.parametrize(
    ("secret", "copy"),
    [
        ("Zoë Müller", standard_json.dumps({"name": "Zoë Müller"})),
        ('pa"ss\\wörd', standard_json.dumps(['pa"ss\\wörd'], ensure_ascii=False)),
        (987654.0, "pin 987654"),
        ({"DE89 3704 0044": 5}, "paid to DE89 3704 0044"),
    ],
)
def test_a_copy_is_found_however_it_is_spelled(secret, copy):
    record = Rules().record({"secret": secret, "note": copy, "other": "a plain remark"})
    assert json.decode(record.state) == {"secret": MASK, "note": MASK, "other": "a plain remark"}


@pytest.mark.parametrize("header", ["Authorization: Token {}", "Cookie: a=b; sid={}; c=d"])
def test_an_error_loses_the_whole_of_a_secret_header(header):
    error = Masker(None).step(step(error=f"sent {header.format(SECRET)}\nand failed")).error
    assert error == f"sent {header.partition(':')[0]}: {MASK}\nand failed"


def test_record_inputs_keeps_what_a_computed_key_may_read():
    rules = Rules("""
record: inputs
inputs: {limits.user: number, role: string}
nodes: {START: END, a: END}
rules: [{id: r, at: START, when: "limits[role] > 5", route: a}]
""")
    read = {"limits": {"user": 1, "admin": 100}, "role": "admin"}
    assert state_of(rules.record(read | {"chat": "private"})) == read
