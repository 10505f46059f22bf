"""The support flow with plain functions: python examples/python/support.py

It embeds the service. To call a server, put `turnout.connect()` in place of `turnout.embed`.
"""

from dataclasses import dataclass

import turnout


@dataclass
class Ticket:
    order: dict
    message: str = ""
    reply: str = ""


nodes = {
    "intake": lambda ticket: {"message": ticket.message.strip()},
    "triage": lambda ticket: None,
    "fulfill": lambda ticket: {"reply": "Your order is on its way."},
    "close_ticket": lambda ticket: {"reply": "This order was already refunded."},
    "human_review": lambda ticket: {"reply": "A person will look at this."},
    "refund_agent": lambda ticket: {"reply": f"We have refunded ${ticket.order['amount']}."},
    "complaint_agent": lambda ticket: {"reply": "We are sorry, and will replace it."},
    "faq_agent": lambda ticket: {"reply": "Our help pages answer this."},
}

with turnout.embed("rules") as client:
    for amount in (80, 900):
        run = client.start("support")
        ticket = run.drive(
            nodes, Ticket({"status": "paid", "amount": amount}, "I want my money back")
        )
        print(" -> ".join(run.path), ticket.reply, sep=": ")
