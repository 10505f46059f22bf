"""What the console under test is filled with, and how its pages are read."""

import json
import random

MARKUP = "</textarea></pre></title></svg>\"'><img src=x onerror=alert(1)><script>alert(2)</script>"
MARKUP_RULES = f"""\
description: {json.dumps(MARKUP)}
params: {{markup: {json.dumps(MARKUP)}}}
classifiers:
  kind: {{text: text, labels: {{"yes": Is so, "no": Is not}}, fallback: END}}
nodes: {{START: read, read: END}}
rules:
  - id: echo
    description: {json.dumps(MARKUP)}
    at: read
    when: {json.dumps(f'text == {json.dumps(MARKUP)} and kind == "yes"')}
    route: END
    output:
      {json.dumps(MARKUP)}: = text
"""


def fifty_nodes(rules=40, reach=8):
    chance = random.Random(1)
    names = [f"check_{'part_' * (number % 4)}{number}" for number in range(50)]
    nodes = dict(zip(["START", *names], [*names, "END"], strict=True))
    jumps = []
    for number in range(rules):
        at = chance.randrange(49)
        to = names[min(49, at + chance.randint(1, reach))]
        when = f"score > {chance.randrange(100)}"
        jumps.append({"id": f"jump-{number}", "at": names[at], "when": when, "route": to})
    return json.dumps({"nodes": nodes, "rules": jumps})


def texts(page, selector):
    return [" ".join(text.split()) for text in page.locator(selector).all_text_contents()]


def edges(page, look=""):
    """The edges of the graph, as `a → b`."""
    return {title.partition(":")[0] for title in texts(page, f".edge{look} title")}


def press(page, name, role="button"):
    with page.expect_navigation():
        page.get_by_role(role, name=name, exact=True).first.click()


def follow(page, name):
    press(page, name, "link")
