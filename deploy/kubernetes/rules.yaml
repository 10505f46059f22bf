# One ConfigMap for each rule set. Applying a change reloads it, with no restart.
apiVersion: v1
kind: ConfigMap
metadata:
  name: turnout-rules-orders
data:
  release.yaml: |
    live: 1.0.0
  1.0.0.yaml: |
    inputs:
      amount: number
    nodes:
      START: fulfill
      fulfill: END
      review: END
    rules:
      - id: over-cap
        at: START
        when: amount > 500
        route: review
