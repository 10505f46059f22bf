# One file is one version. To change the rules, copy it to 1.1.0.yaml and edit that.
# `turnout schema` prints a JSON Schema, with which an editor can complete and check this file.
description: Approves small requests, and sends the rest to a person.

# What rules may read from your state. An input with no default is never guessed:
# while a rule needs it, the decision is `needs_input`.
inputs:
  amount: number
  tier: {type: string, options: [standard, trusted], default: standard}
  approved: boolean

# Named constants.
params:
  caps: {standard: 100, trusted: 500}

# What rules derive, with starting values.
facts:
  over_cap: false

# Your steps, and where each goes when no rule says otherwise.
nodes:
  START: intake
  intake: approve
  review: decline
  approve: END
  decline: END

# Facts are settled first. Then, at the node that just finished, the first rule that holds decides.
rules:
  - id: over-cap
    when: amount > params.caps[tier]
    set: {over_cap: true}

  - id: needs-review
    at: intake
    when: facts.over_cap
    route: review
    output:
      over_by: = amount - params.caps[tier]

  - id: reviewer-agrees
    at: review
    when: approved
    route: approve

# A version goes live only if these pass. Run them with `turnout test`.
tests:
  - name: a small request is approved
    state: {amount: 40}
    expect: {path: [intake, approve]}
  - name: a large request is reviewed
    node: intake
    state: {amount: 900, tier: trusted}
    expect: {node: review, output: {over_by: 400}}
  - name: the reviewer has the last word
    state: {amount: 900}
    updates: {review: {approved: true}}
    expect: {path: [intake, review, approve]}
  - name: a request without an amount waits for one
    node: intake
    state: {}
    expect: {outcome: needs_input, missing: [amount]}
