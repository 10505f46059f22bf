# Picks a tool for a question, with no model call. This file uses the business-rules
# spelling (`conditions` and `actions`), which rule-builder UIs can read and write.
description: Sends a question to the calculator, search, the database or an LLM.

inputs:
  query: {type: string, description: What the user asked.}

nodes:
  START: {default: llm_fallback, next: [calculator, search, database]}
  calculator: synthesize
  search: synthesize
  database: synthesize
  llm_fallback: synthesize
  synthesize: END

# Where several rules hold, the highest priority decides.
# In a pattern, (?i) ignores letter case and \b keeps `sum` from matching `summarize`.
rules:
  - id: needs-arithmetic
    priority: 2
    at: START
    conditions:
      any:
        - name: query
          operator: matches_regex
          value: '(?i)\b(calculate|math|sum|average)\b'
        # 12 * 7, 2^10, (1 + 2), 12 x 7, 10 - 4
        - name: query
          operator: matches_regex
          value: '[0-9][\s)]*([+*^×÷]|\s[x-]\s)[\s(]*-?\.?[0-9]'
        # 10/4, but not the date 12/03/2025
        - name: query
          operator: matches_regex
          value: '(^|[^0-9/])[0-9]+[\s)]*/[\s(]*-?\.?[0-9]+($|[^0-9/])'
        # 10-4 where it is the whole question, since 2020-2024 or 555-0100 in a sentence is no arithmetic
        - name: query
          operator: matches_regex
          value: '(?i)(^|what\s+is|what.s)\s*[0-9.]+\s*-\s*[0-9.]+[\s=?]*$'
        # 25% of 400
        - name: query
          operator: matches_regex
          value: '(?i)[0-9]\s*(%|percent)\s*of\s+[$€£]?[0-9]'
    actions:
      - {name: route, params: {node: calculator}}

  - id: needs-search
    priority: 1
    at: START
    conditions:
      all:
        - name: query
          operator: matches_regex
          value: '(?i)\b(search|find|look\s+up)\b'
    actions:
      - {name: route, params: {node: search}}

  - id: needs-database
    at: START
    conditions:
      all:
        - name: query
          operator: matches_regex
          value: '(?i)\b(database|record|user)\b'
    actions:
      - {name: route, params: {node: database}}

tests:
  - name: a percentage is arithmetic
    state: {query: "What is 25% of 400?"}
    expect: {node: calculator, rule: needs-arithmetic}
  - name: an expression is arithmetic
    state: {query: "(17 + 4) * 3"}
    expect: {node: calculator}
  - name: arithmetic wins over search
    state: {query: "Find the AVERAGE of 3, 5 and 10"}
    expect: {node: calculator}
  - name: a date is not a subtraction
    state: {query: Search for news from 2024-01-15}
    expect: {node: search}
  - name: finding is searching
    state: {query: Find Python tutorials}
    expect: {node: search, rule: needs-search}
  - name: a record comes from the database
    state: {query: Get user record 123}
    expect: {path: [database, synthesize]}
  - name: anything else goes to the LLM
    state: {query: Write a poem about cats}
    expect: {path: [llm_fallback, synthesize]}
  - name: only whole words count
    state: {query: Summarize this article}
    expect: {node: llm_fallback}
  - name: no question, no route
    state: {}
    expect: {outcome: needs_input, missing: [query]}
