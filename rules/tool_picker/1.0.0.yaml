# Some steps should stay open-ended. Rules still help: a model that is shown 4 tools in place
# of 24 chooses better, costs less, and cannot call what its user may not.
description: Narrows 24 tools to a few, by the user's role and intent, before an LLM step.

inputs:
  # No default: without a role nothing is allowed, and the run waits for one.
  user.role: {type: string, options: [customer, support, finance, admin]}
  message: string

params:
  tools_for_intent:
    orders: [find_order, track_parcel, change_address, cancel_order, reship_order, edit_order]
    billing: [get_invoice, list_payments, update_card, issue_refund, issue_credit, export_ledger]
    account: [get_profile, update_profile, reset_password, unlock_account, set_role, delete_account]
    catalog: [search_products, check_stock, compare_products, set_price, edit_product, order_stock]
  tools_for_role:
    customer: [find_order, track_parcel, change_address, cancel_order, get_invoice, list_payments,
               update_card, get_profile, update_profile, reset_password, search_products,
               check_stock, compare_products]
    support: [find_order, track_parcel, reship_order, edit_order, get_invoice, issue_credit,
              get_profile, reset_password, unlock_account, search_products, check_stock]
    finance: [find_order, get_invoice, list_payments, issue_refund, export_ledger, set_price]
    admin: [get_profile, unlock_account, set_role, delete_account, search_products, set_price,
            edit_product, order_stock]

facts:
  tools: []

classifiers:
  intent:
    text: message
    labels:
      orders:
        description: About an order or its delivery
        examples: ["Where is my parcel?", Cancel order 1042, Send it to my office instead]
      billing:
        description: About invoices, payments or refunds
        examples: [I need last month's invoice, Refund this payment, My card has expired]
      account:
        description: About signing in, a profile or access
        examples: [I forgot my password, Unlock this user, Change my email address]
      catalog:
        description: About products, prices or stock
        examples: ["Is the blue one in stock?", Compare these two kettles, Lower the price to 20]
    fallback: ask_to_rephrase

nodes:
  START: {default: explain_no_access, next: [assistant]}
  assistant: END          # the LLM step, bound to `tools` and nothing else
  explain_no_access: END
  ask_to_rephrase: END

rules:
  - id: narrow-tools
    set:
      tools: >-
        = [tool for tool in params.tools_for_intent[intent]
           if tool in params.tools_for_role[user.role]]

  - id: has-tools
    at: START
    when: facts.tools
    route: assistant
    output:
      tools: = facts.tools

tests:
  - name: the message is classified first
    state: {user: {role: customer}, message: I want a refund}
    expect: {outcome: needs_classification, classifier: intent}

  - name: a customer can see payments, but cannot refund them
    state: {user: {role: customer}, message: I want a refund}
    labels: {intent: billing}
    expect: {node: assistant, output: {tools: [get_invoice, list_payments, update_card]}}

  - name: finance can
    state: {user: {role: finance}, message: Refund this payment}
    labels: {intent: billing}
    expect: {output: {tools: [get_invoice, list_payments, issue_refund, export_ledger]}}

  - name: with no tool left, the LLM is not called
    state: {user: {role: finance}, message: Unlock this user}
    labels: {intent: account}
    expect: {path: [explain_no_access]}

  - name: a missing role allows nothing
    state: {message: Delete this account}
    labels: {intent: account}
    expect: {outcome: needs_input, missing: [user.role]}

  - name: an unknown role allows nothing
    state: {user: {role: root}, message: Delete this account}
    labels: {intent: account}
    expect: {outcome: invalid_state, problems: [user.role]}

  - name: an unclear message is sent back
    state: {user: {role: customer}, message: hmm}
    labels: {intent: ""}
    expect: {path: [ask_to_rephrase]}
