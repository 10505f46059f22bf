# A fan-out to two different nodes.
nodes:
  START: plan
  plan: END
  quick: join
  slow: join
  join: END
rules:
  - {id: both, at: plan, route: [quick, slow]}
