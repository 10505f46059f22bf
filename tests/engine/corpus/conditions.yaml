# One condition against several states. A verdict is true, false, or what blocks the decision.

- name: absent and null are unknown, not false
  when: amount > 500
  cases:
    - [{amount: 900}, true]
    - [{amount: 500}, false]
    - [{}, {missing: [amount]}]
    - [{amount: null}, {missing: [amount]}]

- name: negation does not turn unknown into true
  when: not amount > 500
  cases:
    - [{amount: 1}, true]
    - [{}, {missing: [amount]}]

- name: a wrong type is unknown, and a boolean is no number
  when: amount > 500
  cases:
    - [{amount: "900"}, {problems: [[amount, number, string]]}]
    - [{amount: true}, {problems: [[amount, number, boolean]]}]
    - [{amount: .nan}, {problems: [[amount, number, non-finite number]]}]
    - [{amount: .inf}, {problems: [[amount, number, non-finite number]]}]

- name: a parent that is no object is named
  when: order.amount > 500
  cases:
    - [{order: 3}, {problems: [[order, object, number]]}]
    - [{order: null}, {missing: [order.amount]}]

- name: true or unknown is true, with the unknown first
  when: missing == 1 or tier == "gold"
  cases:
    - [{tier: gold}, true]
    - [{tier: gold, missing: one}, true]
    - [{tier: free}, {missing: [missing]}]
    - [{}, {missing: [missing, tier]}]

- name: true or unknown is true, with the unknown last
  when: tier == "gold" or missing == 1
  cases:
    - [{tier: gold}, true]

- name: false and unknown is false, in either order
  when: a == 1 and b == 1
  cases:
    - [{a: 0}, false]
    - [{b: 0}, false]
    - [{a: 1}, {missing: [b]}]

- name: a wrong type outranks a missing input
  when: a == 1 and b == 1
  cases:
    - [{b: x}, {problems: [[b, number, string]]}]

- name: get covers absence but not a wrong type
  when: get(retries, 0) < 3
  cases:
    - [{}, true]
    - [{retries: null}, true]
    - [{retries: 3}, false]
    - [{retries: many}, {problems: [[retries, number, string]]}]

- name: get does not cover the key that it looks up
  when: get(limits[role], 0) > 5
  cases:
    - [{limits: {}, role: guest}, false]
    - [{limits: {admin: 9}, role: admin}, true]
    - [{limits: {admin: 9}}, {missing: [role]}]

- name: a computed key is named as the caller knows it
  when: approvals[call] == true
  cases:
    - [{call: c-1}, {missing: ['approvals["c-1"]']}]

- name: a default covers absence
  inputs: {chargebacks: {type: number, default: 0}}
  when: chargebacks >= 2
  cases:
    - [{}, false]
    - [{chargebacks: 2}, true]
    - [{chargebacks: "2"}, {problems: [[chargebacks, number, string]]}]

- name: is None covers absence but not a wrong type
  inputs: {note.text: string}
  when: note.text is None
  cases:
    - [{}, true]
    - [{note: {text: null}}, true]
    - [{note: {text: ""}}, false]
    - [{note: {text: 1}}, {problems: [[note.text, string, number]]}]

- name: a value outside the options is unknown
  inputs: {status: {type: string, options: [paid, open]}}
  when: status == "paid"
  cases:
    - [{status: open}, false]
    - [{status: PAID}, {problems: [[status, "one of paid, open", another string]]}]

- name: an index out of range is absent
  when: messages[-1].role == "tool"
  cases:
    - [{messages: [{role: user}, {role: tool}]}, true]
    - [{messages: []}, {missing: ["messages[-1].role"]}]
    - [{messages: text}, {problems: [[messages, list, string]]}]

- name: big integers compare exactly
  when: id == 9007199254740993
  cases:
    - [{id: 9007199254740993}, true]
    - [{id: 9007199254740992}, false]

- name: a failed operation is unknown
  when: total / count > 1
  cases:
    - [{total: 3, count: 2}, true]
    - [{total: 3, count: 0}, {problems: [[total / count, a divisor other than zero, zero]]}]
    - [{total: 1.0e+308, count: 0.1}, {problems: [[total / count, a result in range, an overflow]]}]

- name: membership keeps true apart from one
  when: 1 in flags
  cases:
    - [{flags: [1.0]}, true]
    - [{flags: [true]}, false]

- name: membership in an empty list still needs its subject
  when: tier in []
  cases:
    - [{tier: gold}, false]
    - [{}, {missing: [tier]}]

- name: objects compare by content
  when: this.args == last.args
  cases:
    - [{this: {args: {a: [1], b: 2}}, last: {args: {b: 2, a: [1.0]}}}, true]
    - [{this: {args: {a: 1}}, last: {args: {a: true}}}, false]

- name: a bare value is a condition if it is a boolean or a list
  when: calls
  cases:
    - [{calls: [1]}, true]
    - [{calls: []}, false]
    - [{calls: true}, true]
    - [{calls: "yes"}, {problems: [[calls, boolean or list, string]]}]

- name: any folds like or
  when: any(item.price > 10 for item in items)
  cases:
    - [{items: [{}, {price: 11}]}, true]
    - [{items: []}, false]
    - [{items: [{price: 1}, {}]}, {missing: ["items[1].price"]}]
    - [{}, {missing: [items]}]

- name: all folds like and, and an unknown filter matters only where the element fails
  when: all(leg.paid == true for leg in legs if leg.price > 0)
  cases:
    - [{legs: []}, true]
    - [{legs: [{price: 0}, {paid: true}]}, true]
    - [{legs: [{}, {price: 1, paid: false}]}, false]
    - [{legs: [{paid: false}]}, {missing: ["legs[0].price"]}]

- name: a sum needs every element
  when: sum(line.price * line.count for line in lines) == 7
  cases:
    - [{lines: [{price: 2, count: 2}, {price: 1.5, count: 2}]}, true]
    - [{lines: [{price: 2}, {count: 2}]}, {missing: ["lines[0].count", "lines[1].price"]}]

- name: nested loops name the inner element
  when: any(call.name == "rm" for message in messages for call in message.calls)
  cases:
    - [{messages: [{calls: []}, {calls: [{name: ls}, {name: rm}]}]}, true]
    - [{messages: [{calls: []}, {calls: [{}]}]}, {missing: ["messages[1].calls[0].name"]}]

- name: the least of nothing is unknown
  when: min(scores) > 1
  cases:
    - [{scores: [2, 3]}, true]
    - [{scores: []}, {problems: [[min(scores), a list with an element, an empty list]]}]

- name: datetimes compare as instants
  inputs: {departs: datetime}
  when: departs - now() >= hours(24)
  now: "2027-01-01T12:00:00Z"
  cases:
    - [{departs: "2027-01-02T14:00:00+02:00"}, true]
    - [{departs: "2027-01-02T13:59:59+02:00"}, false]
    - - {departs: "2027-01-03T12:00:00"}
      - {problems: [[departs, an RFC 3339 datetime with an offset, string]]}

- name: has_word finds whole words and phrases in any case
  when: has_word(query, ["sum", "look up", "café", "c++"])
  cases:
    - [{query: "The SUM, please"}, true]
    - [{query: Summarize this}, false]
    - [{query: "look\n  up cats"}, true]
    - [{query: outlook upgrade}, false]
    - [{query: "CAFE\u0301 au lait"}, true]
    - [{query: cafés}, false]
    - [{query: "is C++ fast?"}, true]

- name: matches searches anywhere
  when: matches(text, r"\d+%")
  cases:
    - [{text: about 25% off}, true]
    - [{text: none}, false]

- name: text methods, slices and choices
  when: (name.strip().lower()[:2] if short == true else name).startswith(("ab", "X"))
  cases:
    - [{name: " ABC", short: true}, true]
    - [{name: " ABC", short: false}, false]
    - [{name: abc}, {missing: [short]}]

- name: a param that lacks the key is not something that the caller can supply
  params: {caps: {admin: 9}}
  when: params.caps[role] > 1
  cases:
    - [{role: admin}, true]
    - [{role: guest}, {problems: [[params.caps.guest, a value, nothing]]}]

- name: a conditions leaf has the tolerance of business-rules
  conditions: {all: [{name: amount, operator: greater_than, value: 500}]}
  cases:
    - [{amount: 500.0000001}, false]
    - [{amount: 500.0000015}, true]
    - [{amount: true}, {problems: [[amount, number, boolean]]}]

- name: when compares exactly
  when: amount > 500
  cases:
    - [{amount: 500.0000001}, true]

- name: a conditions leaf is case-blind in lists, and null is not empty text
  inputs: {tags: list, note: string}
  conditions:
    any:
      - {name: tags, operator: contains, value: VIP}
      - {not: {name: note, operator: non_empty}}
  cases:
    - [{tags: [vip]}, true]
    - [{tags: [], note: x}, false]
    - [{tags: [], note: null}, {missing: [note]}]
