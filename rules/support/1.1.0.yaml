# As 1.0.0, with the cap lowered from 500 to 250. release.yaml keeps it from going live.
# To see which recorded runs it would send elsewhere: turnout replay support --against 1.1.0
description: Routes a support ticket by its order, then by what the customer wrote.

inputs:
  order.status: {type: string, options: [paid, pending, refunded]}
  # No default: an order without an amount waits for one, and never slips under the cap.
  order.amount: number
  message: {type: string, default: "", description: "What the customer wrote, if anything."}

params:
  auto_approve_cap: 250

classifiers:
  intent:
    text: message
    labels:
      refund:
        description: Wants money back
        examples:
          - I want my money back
          - Please refund this order
          - I was charged twice, return the second payment
          - I sent the item back and would like to be reimbursed
      complaint:
        description: Is unhappy with the product or the service
        examples:
          - The product arrived broken
          - Your service has been terrible
          - I am very disappointed with the quality
          - The courier was rude and three days late
      question:
        description: Asks for information
        examples:
          - When will my order arrive?
          - Do you ship to Canada?
          - How do I change my delivery address?
          - What are your opening hours?
    # Where the ticket goes when the model fails or is unsure.
    fallback: human_review

# Every node, and where it goes when no rule says otherwise.
nodes:
  START: intake
  intake: {default: fulfill, next: [close_ticket, human_review, triage]}
  triage: {default: human_review, next: [refund_agent, complaint_agent, faq_agent]}
  fulfill: END
  close_ticket: END
  human_review: END
  refund_agent: END
  complaint_agent: END
  faq_agent: END

# At each node, the first rule that holds decides: by priority, then in file order.
rules:
  - id: already-refunded
    priority: 2
    at: intake
    when: order.status == "refunded"
    route: close_ticket

  - id: over-cap
    priority: 1
    at: intake
    when: order.amount > params.auto_approve_cap
    route: human_review

  - id: has-message
    at: intake
    when: message.strip() != ""
    route: triage

  - id: wants-refund
    at: triage
    when: intent == "refund"
    route: refund_agent

  - id: complains
    at: triage
    when: intent == "complaint"
    route: complaint_agent

  - id: asks
    at: triage
    when: intent == "question"
    route: faq_agent

# A version goes live only if these pass.
tests:
  - name: a refunded order is closed, whatever its amount
    node: intake
    state: {order: {status: refunded}}
    expect: {node: close_ticket, rule: already-refunded}
  - name: an order at the cap is fulfilled
    state: {order: {status: paid, amount: 250}}
    expect: {path: [intake, fulfill]}
  - name: an order over the cap is reviewed
    node: intake
    state: {order: {status: paid, amount: 250.01}, message: I want my money back}
    expect: {node: human_review, rule: over-cap}
  - name: an order without an amount waits for one
    node: intake
    state: {order: {status: paid}}
    expect: {outcome: needs_input, missing: [order.amount]}
  - name: an amount written as text is refused
    node: intake
    state: {order: {status: paid, amount: "900"}}
    expect: {outcome: invalid_state, problems: [order.amount]}
  - name: a message is read by the classifier
    node: triage
    state: {message: "Where is my parcel?"}
    expect: {outcome: needs_classification, classifier: intent, text: "Where is my parcel?"}
  - name: a refund request reaches the refund agent
    state: {order: {status: paid, amount: 80}, message: I want my money back}
    labels: {intent: refund}
    expect: {path: [intake, triage, refund_agent]}
  - name: a complaint reaches the complaint agent
    node: triage
    labels: {intent: complaint}
    state: {message: It arrived broken}
    expect: {node: complaint_agent}
  - name: a question reaches the FAQ agent
    node: triage
    labels: {intent: question}
    state: {message: "Where is my parcel?"}
    expect: {node: faq_agent}
  - name: a person reads what the classifier cannot
    node: triage
    labels: {intent: ""}
    state: {message: asdf}
    expect: {node: human_review}
