"""States, node functions and trace readers that the client's tests share."""

SUPPORT_NODES = (
    *("intake", "triage", "fulfill", "close_ticket", "human_review"),
    *("refund_agent", "complaint_agent", "faq_agent"),
)


def ticket(message="", amount=80):
    return {"order": {"status": "paid", "amount": amount}, "message": message}


def signing(names):
    """Functions that each write their own name in the state."""
    return {name: lambda state, name=name: {"handled_by": name} for name in names}


class Record(dict):
    __getattr__ = dict.__getitem__


def records(client, run_id, kind):
    return [Record(each) for each in client.get_run(run_id).records if each["kind"] == kind]


def decisions(client, run_id):
    return records(client, run_id, "decision")


def steps(client, run_id):
    return records(client, run_id, "step")


def hops(client, run_id):
    """Each recorded decision, as its node and the next node or the outcome."""
    return [(r.node, r.next_node or r.outcome) for r in decisions(client, run_id)]
