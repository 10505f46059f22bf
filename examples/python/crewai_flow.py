"""The support flow as a CrewAI Flow: python examples/python/crewai_flow.py"""

from crewai.flow.flow import Flow
from pydantic import BaseModel

import turnout
from turnout.client.crewai import routed

client = turnout.embed("rules")


class Ticket(BaseModel):
    order: dict = {}
    message: str = ""
    turnout: dict = {}  # where the run stands


@routed(client, "support")
class Support(Flow[Ticket]):
    """Any of these methods may kick off a crew."""

    def intake(self):
        self.state.message = self.state.message.strip()

    def triage(self):
        pass

    def fulfill(self):
        return "Your order is on its way."

    def close_ticket(self):
        return "This order was already refunded."

    def human_review(self):
        return "A person will look at this."

    def refund_agent(self):
        return f"We have refunded ${self.state.order['amount']}."

    def complaint_agent(self):
        return "We are sorry, and will replace it."

    def faq_agent(self):
        return "Our help pages answer this."


with client:
    ticket = {"order": {"status": "paid", "amount": 80}, "message": "I want my money back"}
    print(Support().kickoff(ticket))
