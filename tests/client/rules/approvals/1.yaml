# Each risky call needs an approval of its own.
inputs:
  calls: list
  approved: boolean
actions:
  notify: {team: string}
nodes:
  START: agent
  agent: END
  tool: agent
  decline: agent
rules:
  - {id: done, at: agent, when: not calls, route: END}
  - id: approved
    at: agent
    when: approved
    route: tool
    actions: [{name: notify, params: {team: ops}}]
  - {id: declined, at: agent, route: decline, output: {reason: A person said no.}}
