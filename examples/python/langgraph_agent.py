"""A LangGraph tool loop within the rules of react_agent: python examples/python/langgraph_agent.py

Looking up runs freely. Sending an email pauses the graph until a person approves.
"""

from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

import turnout
from turnout.client.langgraph import wire


class State(MessagesState):
    declined_because: str  # the rules' output


def look_up(customer: str) -> str:
    """Find a customer's address."""
    return f"{customer}@example.com"


def send_email(to: str) -> str:
    """Send the invoice."""
    return f"Sent the invoice to {to}."


def agent(state: State) -> dict:
    """Stands for a model with the two tools bound."""
    last = state["messages"][-1]
    if last.type == "human":
        call = {"id": "1", "name": "look_up", "args": {"customer": "billing"}}
    elif last.name == "look_up":
        call = {"id": "2", "name": "send_email", "args": {"to": last.content}}
    else:
        return {"messages": [AIMessage(last.content)]}
    return {"messages": [AIMessage("", tool_calls=[call])]}


def decline(state: State) -> dict:
    calls = state["messages"][-1].tool_calls
    return {
        "messages": [ToolMessage(state["declined_because"], tool_call_id=c["id"]) for c in calls]
    }


nodes = {
    "agent": agent,
    "tools": ToolNode([look_up]),
    "approval": lambda state: {},
    "risky_tools": ToolNode([look_up, send_email]),
    "decline": decline,
    "wrap_up": lambda state: {"messages": [AIMessage("I could not finish this.")]},
}

with turnout.embed("rules") as client:
    graph = wire(client, "react_agent", StateGraph(State), nodes, interrupt=True)
    app = graph.compile(InMemorySaver())
    for approved in (True, False):
        thread = {"configurable": {"thread_id": str(approved)}}
        state = app.invoke({"messages": [("user", "Email the invoice to billing")]}, thread)
        print("The rules ask for", state["__interrupt__"][0].value["missing"])
        state = app.invoke(Command(resume={"approved": approved}), thread)
        print(state["messages"][-1].content)
