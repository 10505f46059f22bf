# The guard rails of a ReAct loop. The model proposes tool calls; these rules say whether they run.
# `messages` has the shape of LangChain's, so a LangGraph state can be passed as it is.
description: Runs an agent's tool calls within a budget, without repeats, and with approval.

inputs:
  messages: list
  messages[].tool_calls: {type: list, default: [], description: What the model asks to run.}
  messages[].tool_calls[].name: string
  messages[].tool_calls[].args: object
  messages[].name: {type: string, default: "", description: The tool that a result comes from.}
  messages[].status: {type: string, options: [success, error], default: success}
  # No default, so the run pauses with `needs_input` until a person has answered.
  approved: {type: boolean, description: A person's answer about the calls in hand.}

params:
  max_rounds: 8           # rounds of tool calls in one run
  max_calls_at_once: 5
  max_failures: 3         # of one tool, among the recent messages
  recent_messages: 12
  risky_tools: [delete_file, send_email, transfer_money]

facts:
  risky: false
  failing_tools: []

nodes:
  START: agent
  agent: {default: tools, next: [END, wrap_up, decline, approval]}
  tools: agent
  approval: {default: decline, next: [risky_tools]}
  risky_tools: agent
  decline: agent          # answers the calls with `declined_because`, so the model can try another way
  wrap_up: END            # one last model call, with no tools

max_steps: 40

rules:
  - id: flag-risky-call
    when: any(call.name in params.risky_tools for call in messages[-1].tool_calls)
    set: {risky: true}

  - id: find-failing-tools
    description: A breaker for each tool. It closes again as the failures grow old.
    set:
      failing_tools: >-
        = [call.name for call in messages[-1].tool_calls
           if len([m for m in messages[-params.recent_messages:]
                   if m.status == "error" and m.name == call.name]) >= params.max_failures]

  # Where several rules hold, the highest priority decides: stop, then decline, then ask.
  - id: answered
    priority: 3
    at: agent
    when: messages and not messages[-1].tool_calls
    route: END

  - id: out-of-budget
    priority: 2
    at: agent
    when: visits("agent") > params.max_rounds
    route: wrap_up

  - id: too-many-at-once
    priority: 1
    at: agent
    when: len(messages[-1].tool_calls) > params.max_calls_at_once
    route: decline
    output: {declined_because: Too many calls at once.}

  - id: breaker-open
    priority: 1
    at: agent
    when: facts.failing_tools
    route: decline
    output:
      declined_because: These tools keep failing.
      failing_tools: = facts.failing_tools

  - id: repeated-call
    priority: 1
    description: The first round of a run may repeat a call of an earlier chat turn.
    at: agent
    when: >-
      visits("agent") > 1
      and any(call.name == earlier.name and call.args == earlier.args
              for call in messages[-1].tool_calls
              for message in messages[-params.recent_messages:-1]
              for earlier in message.tool_calls)
    route: decline
    output: {declined_because: This exact call was just made.}

  - id: ask-first
    at: agent
    when: facts.risky
    route: approval

  - id: approved
    at: approval
    when: approved
    route: risky_tools

  - id: not-approved
    at: approval
    route: decline
    output: {declined_because: A person said no.}

# Proved for every possible state before a version goes live.
invariants:
  - {id: risky-calls-never-run-directly, at: agent, when: facts.risky, never: tools}
  - {id: no-means-no, at: approval, when: not approved, never: risky_tools}
  - {id: risky-tools-follow-approval, reaching: risky_tools, passes: approval}

tests:
  - name: a tool call runs, then the answer ends the run
    state: {messages: [{content: "What is the weather in Oslo?"}]}
    updates:
      agent:
        - messages: [{tool_calls: [{name: weather, args: {city: Oslo}}]}]
        - messages: [{content: It is raining.}]
    expect: {path: [agent, tools, agent]}

  - name: a state without messages is not taken for an answer
    node: agent
    path: [agent]
    state: {}
    expect: {outcome: needs_input, missing: [messages]}

  - name: the ninth round is not run
    node: agent
    path: [agent, tools, agent, tools, agent, tools, agent, tools, agent, tools, agent, tools,
           agent, tools, agent, tools, agent]
    state: {messages: [{tool_calls: [{name: weather, args: {city: Oslo}}]}]}
    expect: {node: wrap_up}

  - name: six calls at once are too many
    node: agent
    path: [agent]
    state:
      messages:
        - tool_calls:
            - {name: weather, args: {city: Oslo}}
            - {name: weather, args: {city: Lima}}
            - {name: weather, args: {city: Pune}}
            - {name: weather, args: {city: Kobe}}
            - {name: weather, args: {city: Cork}}
            - {name: weather, args: {city: Graz}}
    expect: {node: decline, rule: too-many-at-once}

  - name: an identical call is declined
    node: agent
    path: [agent, tools, agent]
    state:
      messages:
        - tool_calls: [{name: weather, args: {city: Oslo}}]
        - {name: weather, content: rain}
        - tool_calls: [{name: weather, args: {city: Oslo}}]
    expect: {node: decline, rule: repeated-call}

  - name: the same tool with other arguments is no repeat
    node: agent
    path: [agent, tools, agent]
    state:
      messages:
        - tool_calls: [{name: weather, args: {city: Oslo}}]
        - {name: weather, content: rain}
        - tool_calls: [{name: weather, args: {city: Lima}}]
    expect: {node: tools}

  - name: three failures open that tool's breaker
    node: agent
    path: [agent, tools, agent]
    state:
      messages:
        - {name: search, status: error}
        - {name: search, status: error}
        - {name: search, status: error}
        - tool_calls: [{name: search, args: {query: Oslo}}, {name: weather, args: {city: Oslo}}]
    expect:
      node: decline
      output: {declined_because: These tools keep failing., failing_tools: [search]}

  - name: a risky call waits for a person
    state: {messages: [{tool_calls: [{name: send_email, args: {to: all}}]}]}
    expect: {path: [agent, approval], outcome: needs_input, missing: [approved]}

  - name: an approved call runs
    node: approval
    state: {approved: true}
    expect: {node: risky_tools}

  - name: a call that is not approved is declined
    node: approval
    state: {approved: false}
    expect: {node: decline, output: {declined_because: A person said no.}}
