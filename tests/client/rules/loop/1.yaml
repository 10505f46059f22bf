# A loop through two forks.
inputs:
  wanted: number
nodes:
  START: draft
  draft: review
  review: draft
  publish: END
max_steps: 12
rules:
  - {id: enough, at: review, when: 'visits("draft") >= wanted', route: publish, output: {score: 5}}
