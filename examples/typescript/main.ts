// Runs one support ticket through Turnout:
//
//   npm install && npm run build
//   npm start -- '{"order": {"status": "paid", "amount": 80}, "message": "Refund me"}'

import { call } from "./connect.js";
import { ClassifierServiceService, ClassifyRequest } from "./gen/turnout/v1/classifier.js";
import { DecideRequest, Outcome, RouterServiceService } from "./gen/turnout/v1/router.js";
import { RecordStepRequest, TraceServiceService } from "./gen/turnout/v1/traces.js";

/** Stands for your own tools and agents. */
async function runTool(node: string): Promise<object> {
  return { handled_by: node };
}

const stateJson = process.argv[2];
const request = DecideRequest.create({ ruleset: "support", stateJson });

while (request.node !== "END") {
  const decision = await call(RouterServiceService.decide, request);
  // With the digest, the run keeps its rules through any reload.
  const run = { ruleset: request.ruleset, runId: decision.runId, version: decision.digest };
  Object.assign(request, run);

  if (decision.outcome === Outcome.OUTCOME_NEEDS_CLASSIFICATION) {
    const { classifier, text } = decision;
    const question = ClassifyRequest.create({ ...run, classifier, text });
    request.labels[classifier] = (await call(ClassifierServiceService.classify, question)).label;
    continue;
  }
  if (decision.outcome !== Outcome.OUTCOME_ROUTED) {
    console.error("stopped:", Outcome[decision.outcome], decision.missing, decision.problems);
    process.exit(1);
  }

  const { node } = decision;
  if (node !== "END") {
    console.log("->", node);
    const outputJson = JSON.stringify(await runTool(node));
    const step = RecordStepRequest.create({ ...run, node, inputJson: stateJson, outputJson });
    await call(TraceServiceService.recordStep, step);
  }
  // A label counts for one fork.
  Object.assign(request, { node, path: [...request.path, node], labels: {} });
}
console.log("run", request.runId);
