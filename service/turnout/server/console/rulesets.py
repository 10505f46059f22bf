"""The pages of the rule sets: all of them, and one with its graph."""

from turnout.app import Service
from turnout.app.messages import RuleSetInfo
from turnout.errors import NotFound
from turnout.server.console.forms import Form, Page
from turnout.server.console.layout import lay_out
from turnout.server.console.rendering import render
from turnout.server.console.traffic import Usage

RULES_A_PAGE = 200


def overview(service: Service, form: Form) -> str:
    listed = service.list_rule_sets().rulesets
    usages = {info.name: Usage(service.store.traffic(info.name)) for info in listed}
    return render("overview.html", rulesets=listed, usages=usages)


def rule_set(service: Service, form: Form) -> str:
    info = chosen(service.list_rule_sets().rulesets, form["name"])
    if not (info.live or form["version"]):
        return render("ruleset_down.html", info=info)
    ruleset = service.ruleset(info.name, form["version"])
    traffic = service.store.traffic(info.name)
    usage = Usage(each for each in traffic if each.fork.digest == ruleset.digest)
    unused = [rule for rule in ruleset.rules if not usage.hits[rule.id]]
    rules = unused if form["unused"] else ruleset.rules
    # Files change under their labels, and each content has traffic of its own.
    current = {version.digest for version in info.versions}
    earlier = {each.fork.digest: each.fork.version for each in traffic if each.fork.digest}
    return render(
        "ruleset.html",
        info=info,
        earlier={digest: label for digest, label in earlier.items() if digest not in current},
        ruleset=ruleset,
        usage=usage,
        layout=lay_out(ruleset),
        rules=rules,
        unused=len(unused),
        page=Page.of(form, len(rules), RULES_A_PAGE),
        form=form,
    )


def chosen(listed: list[RuleSetInfo], name: str) -> RuleSetInfo:
    """The named rule set or, without a name, the first."""
    for info in listed:
        if name in ("", info.name):
            return info
    if name:
        raise NotFound(f"unknown rule set `{name}`")
    raise NotFound("there is no rule set yet: `turnout init` writes a first one")
