import json
from urllib.parse import quote

import httpx
import pytest

from tests.console.site import MARKUP, follow, press, texts
from tests.support.server import Server

PAGES = [
    "/",
    "/ruleset?name=support",
    "/runs",
    "/run?id=refund",
    "/try?ruleset=support",
    "/replay?ruleset=support",
]
INJECTED = "script, img[src=x], [style], [onerror]"


@pytest.mark.parametrize(
    "address",
    [
        "/",
        "/ruleset?name=markup",
        f"/runs?id={quote(MARKUP)}",
        f"/runs?ruleset={quote(MARKUP)}&node={quote(MARKUP)}&rule={quote(MARKUP)}",
        f"/run?id={quote(MARKUP)}",
        f"/run?id=`{quote(MARKUP)}`",
        "/replay?ruleset=markup&against=2",
    ],
)
def test_markup_stays_text(page, address):
    page.goto(address)

    assert (
        "onerror=alert(1)" in page.text_content("main")
        or page.locator("input[value*=onerror]").count()
    )
    assert page.locator(INJECTED).count() == 0


def test_a_state_full_of_markup_survives_a_try(page):
    page.goto("/runs?ruleset=markup")
    with page.expect_navigation():
        page.locator("tbody a").click()
    with page.expect_navigation():
        page.get_by_role("link", name="Try this state").last.click()
    state = page.get_by_label("State").input_value()

    press(page, "Decide")

    assert json.loads(state)["text"] == MARKUP
    assert page.get_by_label("State").input_value() == state
    assert json.loads(page.inner_text("#answer pre")) == {MARKUP: MARKUP}
    assert page.locator(INJECTED).count() == 0


@pytest.mark.parametrize("address", [*PAGES, "/run?id=absent"])
def test_the_policy_allows_no_script_and_no_other_source(server, address):
    policy = httpx.get(server.url + address).headers["content-security-policy"]

    assert policy.startswith("default-src 'none';")
    assert "frame-ancestors 'none'" in policy
    assert "script" not in policy and "unsafe" not in policy


def test_every_page_fits_a_phone_and_follows_the_dark_setting(tab, server):
    phone = {"viewport": {"width": 380, "height": 800}, "color_scheme": "dark"}
    with tab(server.url, **phone) as page:
        for address in PAGES:
            page.goto(address)
            background = page.evaluate("getComputedStyle(document.body).backgroundColor")
            width = page.evaluate("document.documentElement.scrollWidth")
            assert (address, background, width) == (address, "rgb(17, 20, 22)", 380)


def test_the_keyboard_alone_leads_to_a_rule_set(page):
    page.goto("/")
    page.keyboard.press("Tab")
    assert texts(page, ":focus") == ["Skip to content"]
    page.keyboard.press("Enter")
    page.keyboard.press("Tab")  # the table, which may need scrolling
    page.keyboard.press("Tab")
    assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") == "solid"

    with page.expect_navigation():
        page.keyboard.press("Enter")

    assert texts(page, "h1") == ["fifty"]


def test_the_console_needs_the_token_of_the_traces(tab, shipped_rules):
    tokens = {"TURNOUT_TOKENS": "for-deciding-only-1234 decide; for-reading-traces-1234 traces"}
    with Server(shipped_rules, env=tokens) as server:
        for address in PAGES:
            assert httpx.get(server.url + address).status_code == 401
            deciding = ("", "for-deciding-only-1234")
            assert httpx.get(server.url + address, auth=deciding).status_code == 403
        reading = {"username": "anyone", "password": "for-reading-traces-1234"}
        with tab(server.url, http_credentials=reading) as page:
            page.goto("/")
            follow(page, "Try it")
            press(page, "Decide")
            assert texts(page, "#answer h2") == ["Decision"]
            assert page.goto("/replay").status == 403
