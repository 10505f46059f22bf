import json

from turnout.app import Service, Settings
from turnout.app.messages import DecideRequest
from turnout.replay import Job, replay

ORDERS = """\
params: {cap: 500}
nodes: {START: intake, intake: fulfill, fulfill: END, review: END}
rules:
  - {id: over-cap, at: intake, when: amount > params.cap, route: review}
"""
LOWER_CAP = ORDERS.replace("500", "100")
# This takes minutes over `slow_orders`, so a replay is still at work when a test stops it.
SLOW = ORDERS.replace("amount > params.cap", "any(a + b > 2 for a in xs for b in xs)")


class Recording:
    """The rule set `shop`, its service and its store."""

    def __init__(self, folder, source, store=None):
        self.source = source
        self.rules = folder / "rules"
        self.store = store or f"sqlite:///{folder}/traces.db"
        (self.rules / "shop").mkdir(parents=True)
        (self.rules / "shop/1.yaml").write_text(source)
        settings = Settings(rules=self.rules, store=self.store, spool=folder / "spool", watch=False)
        self.service = Service(settings)

    def decide(self, node, state=None, run="run", **request):
        return self.service.decide(_request(node, state, run, **request))

    def orders(self, amounts, run="run-{:05}"):
        """One whole run of ORDERS for each amount."""
        for start in range(0, len(amounts), 300):
            self.service.decide_batch(
                [
                    _request(node, {"amount": amount}, run.format(number))
                    for number, amount in enumerate(amounts[start : start + 300], start)
                    for node in ("START", "intake", "review" if amount > 500 else "fulfill")
                ]
            )
        return self

    def slow_orders(self):
        state = {"amount": 1, "xs": [1] * 450}
        for batch in "ab":
            runs = (f"{batch}{number}" for number in range(1_000))
            self.service.decide_batch([_request("intake", state, run) for run in runs])
        return self

    def job(self, source, **times):
        return Job(self.store, "shop", "2", source.encode(), **times)

    def replay(self, source, **options):
        *_, report = replay(self.job(source), **options)
        return report

    def replay_edit(self, old, new):
        assert old in self.source
        return self.replay(self.source.replace(old, new))


def _request(node, state, run, **request):
    return DecideRequest(
        ruleset="shop", node=node, state_json=json.dumps(state or {}), run_id=run, **request
    )


def moves(report):
    return [(each.node, each.old, each.new, each.count) for each in report.transitions]


def unknowns(report):
    return [(each.node, each.cause, each.name, each.count) for each in report.unknowns]
