# A research loop. A model writes queries and judges the findings; the rules spread the searches,
# join them, and decide when to stop.
description: Searches in parallel, round after round, until the findings or the budget suffice.

inputs:
  queries: {type: list, description: "What `plan` wants searched in this round."}
  sufficient: {type: boolean, description: "Whether `reflect` can answer from the findings."}
  spent_usd: {type: number, description: What the run has cost so far.}

params:
  max_queries: 4          # in one round
  max_rounds: 3
  budget_usd: 2

nodes:
  START: plan
  plan: {default: write_report, next: [search]}
  search: reflect         # the join: `reflect` runs once, after every search has finished
  reflect: {default: plan, next: [write_report]}
  write_report: END

max_steps: 20

rules:
  # One branch for each query, with `output` as its payload. With no query, the rule is false.
  - id: search-each-query
    at: plan
    for_each: queries[:params.max_queries]
    route: search
    output:
      query: = item
      position: = index

  - id: enough-found
    at: reflect
    when: sufficient
    route: write_report
    output: {complete: true}

  - id: out-of-budget
    at: reflect
    when: visits("reflect") >= params.max_rounds or spent_usd >= params.budget_usd
    route: write_report
    output: {complete: false}

tests:
  - name: each query gets a branch
    node: plan
    state: {queries: [tidal power cost, tidal power sites]}
    expect:
      outcome: fan_out
      branches:
        - {node: search, payload: {query: tidal power cost, position: 0}}
        - {node: search, payload: {query: tidal power sites, position: 1}}

  - name: with nothing to search, the report is written at once
    state: {queries: []}
    expect: {path: [plan, write_report]}

  - name: a second round fills the gaps
    state: {spent_usd: 0.4}
    updates:
      plan: [{queries: [cost, sites]}, {queries: [upkeep]}]
      reflect: [{sufficient: false}, {sufficient: true}]
    expect: {path: [plan, search, reflect, plan, search, reflect, write_report]}

  - name: three rounds are the most
    state: {queries: [cost], sufficient: false, spent_usd: 0.4}
    expect:
      path: [plan, search, reflect, plan, search, reflect, plan, search, reflect, write_report]

  - name: a spent budget ends the search, and the report is marked incomplete
    node: reflect
    path: [plan, search, reflect]
    state: {sufficient: false, spent_usd: 2}
    expect: {node: write_report, output: {complete: false}}

  - name: an unknown cost does not buy another round
    node: reflect
    path: [plan, search, reflect]
    state: {sufficient: false}
    expect: {outcome: needs_input, missing: [spent_usd]}
