# Whole rule files. Each case gives a request, and the fields of the decision that it expects.

- name: rank is priority, then file order
  file: |
    nodes: {START: c, a: END, b: END, c: END}
    rules:
      - {id: first, at: START, when: n > 0, route: a}
      - {id: second, at: START, when: n > -5, route: b}
      - {id: urgent, at: START, priority: 1, when: n > 9, route: b}
  cases:
    - {state: {n: 1}, expect: {outcome: routed, node: a, rule: first, fired: [first]}}
    - {state: {n: 10}, expect: {node: b, rule: urgent}}
    - {state: {n: -9}, expect: {node: c, rule: "", fired: []}}
    - {node: a, state: {}, expect: {node: END}}

- name: an unknown rule blocks the rules below it, but not those above
  file: |
    nodes: {START: approve, close: END, review: END, approve: END}
    rules:
      - {id: refunded, at: START, when: status == "refunded", route: close}
      - {id: over-cap, at: START, when: amount > 500, route: review}
      - {id: rest, at: START, route: approve}
  cases:
    - {state: {status: refunded}, expect: {node: close}}
    - {state: {status: paid}, expect: {outcome: needs_input, missing: [amount], node: "", fired: []}}

- name: facts chain whatever their order, and the state cannot supply one
  file: |
    facts: {a: false, b: false, idle: false}
    nodes: {START: END, go: END}
    rules:
      - {id: go, at: START, when: facts.b, route: go}
      - {id: to-b, when: facts.a, set: {b: true}}
      - {id: unrelated, when: n > 0, set: {idle: true}}
      - {id: to-a, when: n > 0, set: {a: true}}
  cases:
    - {state: {n: 1}, expect: {node: go, fired: [go, to-b, to-a]}}
    - {state: {n: 0, facts: {b: true}, b: true}, expect: {node: END}}
    - {state: {}, expect: {missing: [n]}}

- name: a fact is known if no unknown rule could change it
  file: |
    facts: {level: low}
    nodes: {START: END}
    rules:
      - {id: vip, when: vip == true, set: {level: high}}
      - {id: big, when: amount > 100, set: {level: high}}
      - {id: some, when: amount > 10, set: {level: mid}}
      - {id: small, when: tiny == true, set: {level: low}}
      - {id: tell, at: START, output: {level: = facts.level}}
  cases:
    - {state: {amount: 200}, expect: {output: {level: high}, fired: [big, tell]}}
    - {state: {vip: true}, expect: {output: {level: high}, fired: [vip, tell]}}
    - {state: {amount: 50}, expect: {missing: [vip], output: {}}}
    - {state: {amount: 1, vip: false}, expect: {output: {level: low}, fired: [tell]}}

- name: a list fact holds its start, then additions by rank, once each
  file: |
    facts: {tags: [base]}
    nodes: {START: END}
    rules:
      - {id: x, when: x == 1, add: {tags: [b, base]}}
      - {id: y, when: y == 1, add: {tags: [b, c]}}
      - {id: z, priority: 1, when: z == 1, add: {tags: c}}
      - {id: tell, at: START, output: {tags: = facts.tags}}
  cases:
    - {state: {x: 1, y: 1, z: 1}, expect: {output: {tags: [base, c, b]}, fired: [z, x, y, tell]}}
    - {state: {y: 1, z: 0}, expect: {output: {tags: [base, b, c]}}}
    - {state: {x: 0, y: 1}, expect: {missing: [z]}}

- name: a cycle of list facts reaches its least fixpoint
  file: |
    facts: {roles: [], rights: []}
    nodes: {START: END, allow: END}
    rules:
      - {id: writers-edit, when: '"write" in facts.rights', add: {roles: editor}}
      - {id: editors-write, when: '"editor" in facts.roles', add: {rights: write}}
      - {id: admins-edit, when: '"admin" in facts.roles and active == true', add: {roles: editor}}
      - {id: root, when: user == "root", add: {roles: admin}}
      - {id: guests, when: user == "guest", add: {rights: read}}
      - {id: allow, at: START, when: '"write" in facts.rights', route: allow}
  cases:
    - state: {user: root, active: true}
      expect: {node: allow, fired: [writers-edit, editors-write, admins-edit, root, allow]}
    - {state: {user: guest}, expect: {node: END}}
    - {state: {user: root}, expect: {missing: [active]}}

- name: effects merge by rank, and an unknown one blocks the route
  file: |
    actions: {notify: {team: string}}
    nodes: {START: END, agent: END}
    rules:
      - {id: admin, at: START, when: role == "admin", output: {tools: [read, write]}}
      - {id: go, at: START, route: agent, output: {tools: [read], note: == sign}}
      - {id: shadowed, at: START, when: absent == 1, output: {tools: []}}
      - id: tell
        at: START
        when: team is not None
        actions: [{name: notify, params: {team: = team}}]
  cases:
    - state: {role: admin, team: ops}
      expect:
        node: agent
        output: {tools: [read, write], note: = sign}
        actions: [{name: notify, params: {team: ops}}]
        fired: [admin, go, tell]
    - {state: {role: guest}, expect: {output: {tools: [read], note: = sign}, fired: [go]}}
    - {state: {team: ops}, expect: {missing: [role], node: "", output: {}, actions: []}}

- name: an unknown value blocks the rule that would return it
  file: |
    inputs: {amount: number, due: datetime}
    nodes: {START: END}
    rules:
      - {id: tell, at: START, output: {half: = amount / 2, next: {at: = due + days(1)}}}
  cases:
    - state: {amount: 3, due: "2027-01-01T00:00:00Z"}
      expect: {output: {half: 1.5, next: {at: "2027-01-02T00:00:00Z"}}}
    - {state: {}, expect: {missing: [amount, due], output: {}}}

- name: labels are asked for only when a rule that could decide waits on one
  file: |
    classifiers:
      intent: {text: message, labels: {refund: Money back, other: Anything else}, fallback: human}
    nodes: {START: END, refund: END, human: END, close: END}
    rules:
      - {id: closed, at: START, when: closed == true, route: close}
      - {id: refund, at: START, when: intent == "refund" and amount > 0, route: refund}
  cases:
    - {state: {closed: true}, expect: {node: close}}
    - {state: {closed: false, amount: 0}, expect: {node: END}}
    - state: {closed: false, amount: 1, message: Hi, intent: refund}
      expect: {outcome: needs_classification, classifier: intent, text: Hi}
    - {state: {closed: false, message: Hi}, expect: {outcome: needs_input, missing: [amount]}}
    - {state: {closed: false, amount: 1}, expect: {missing: [message]}}
    - {state: {closed: false, amount: 1}, labels: {intent: refund}, expect: {node: refund}}
    - state: {closed: false, amount: 1}
      labels: {intent: ""}
      expect: {outcome: routed, node: human, rule: "", classifier: intent}

- name: a fallback keeps the effects that do not rest on the failed label
  file: |
    classifiers:
      intent: {text: message, labels: [refund, other], fallback: llm}
    actions: {audit: {about: string}}
    nodes: {START: END, refund: END, llm: END}
    rules:
      - {id: tone, at: START, when: intent == "other", output: {tone: calm}}
      - {id: guests, at: START, when: role == "guest", output: {tools: [search], topic: = intent}}
      - {id: usual, at: START, output: {tone: brisk, tools: [all]}}
      - id: log
        at: START
        actions: [{name: audit, params: {about: = intent}}, {name: audit, params: {about: = role}}]
      - {id: refund, at: START, when: intent == "refund", route: refund, output: {queue: money}}
  cases:
    - state: {role: guest}
      labels: {intent: ""}
      expect:
        node: llm
        rule: ""
        output: {tools: [search]}
        actions: [{name: audit, params: {about: guest}}]
        fired: [guests, log]
    - {state: {}, labels: {intent: ""}, expect: {outcome: needs_input, missing: [role]}}

- name: a fan-out has a branch for each node or element, and one join
  file: |
    nodes: {START: END, web: merge, docs: merge, merge: END}
    rules:
      - id: each
        at: START
        for_each: queries
        route: web
        output: {query: = item.text, number: = index + 1}
      - {id: both, at: START, route: [web, docs], output: {wide: true}}
  cases:
    - state: {queries: [{text: a}, {text: b}]}
      expect:
        outcome: fan_out
        node: merge
        output: {}
        branches: [{node: web, payload: {query: a, number: 1}}, {node: web, payload: {query: b, number: 2}}]
    - state: {queries: []}
      expect: {rule: both, output: {wide: true}, branches: [{node: web, payload: {}}, {node: docs, payload: {}}]}
    - {state: {queries: [{text: a}, {}]}, expect: {missing: ["queries[1].text"], branches: []}}

- name: the path counts visits and steps, and the step limit outranks all
  file: |
    max_steps: 5
    nodes: {START: work, work: END}
    rules:
      - {id: again, at: work, when: visits("work") < tries and steps() < 9, route: work}
  cases:
    - {node: work, path: [work], state: {tries: 2}, expect: {node: work}}
    - {node: work, path: [work, work], state: {tries: 2}, expect: {node: END}}
    - {node: work, path: [START, work], state: {tries: 2}, expect: {node: work}}
    - {node: work, path: [work, work, work, work, work], state: {tries: x}, expect: {outcome: step_limit}}

- name: a plain business-rules file returns every action, with the library's coercions
  file: |
    - conditions: {all: [{name: note, operator: equal_to, value: ""}]}
      actions: [{name: ask, params: {text: = not a formula}}]
    - conditions: {any: [{name: paid, operator: is_false, value: true}]}
      actions: [{name: remind}, {name: route}]
  cases:
    - state: {note: null, paid: false}
      expect:
        node: END
        actions:
          - {name: ask, params: {text: = not a formula}}
          - {name: remind, params: {}}
          - {name: route, params: {}}
    - {state: {paid: true}, expect: {missing: [note]}}
