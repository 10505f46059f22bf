import io.grpc.Channel;
import turnout.v1.*;

/**
 * Runs one support ticket through Turnout:
 *
 * <pre>
 * mvn -q compile
 * java -cp 'target/classes:target/dependency/*' Support \
 *     '{"order": {"status": "paid", "amount": 80}, "message": "Refund me"}'
 * </pre>
 */
public class Support {
  /** Stands for your own tools and agents. It returns JSON. */
  static String runTool(String node) {
    return "{\"handled_by\": \"" + node + "\"}";
  }

  public static void main(String[] args) throws Exception {
    String state = args[0];
    Channel channel = Connection.open();
    var router = RouterServiceGrpc.newBlockingStub(channel);
    var classifier = ClassifierServiceGrpc.newBlockingStub(channel);
    var traces = TraceServiceGrpc.newBlockingStub(channel);

    var request = DecideRequest.newBuilder().setRuleset("support").setStateJson(state);
    while (true) {
      DecideResponse decision = router.decide(request.build());
      String node = decision.getNode();
      // With the digest, the run keeps its rules through any reload.
      request.setRunId(decision.getRunId()).setVersion(decision.getDigest());

      if (decision.getOutcome() == Outcome.OUTCOME_NEEDS_CLASSIFICATION) {
        var question = ClassifyRequest.newBuilder()
            .setRuleset("support").setVersion(request.getVersion()).setRunId(request.getRunId())
            .setClassifier(decision.getClassifier()).setText(decision.getText());
        request.putLabels(
            decision.getClassifier(), classifier.classify(question.build()).getLabel());
      } else if (decision.getOutcome() != Outcome.OUTCOME_ROUTED) {
        System.err.printf("stopped: %s %s %s%n",
            decision.getOutcome(), decision.getMissingList(), decision.getProblemsList());
        System.exit(1);
      } else if (node.equals("END")) {
        System.out.println("run " + request.getRunId());
        return;
      } else {
        System.out.println("-> " + node);
        traces.recordStep(RecordStepRequest.newBuilder()
            .setRuleset("support").setVersion(request.getVersion()).setRunId(request.getRunId())
            .setNode(node).setInputJson(state).setOutputJson(runTool(node)).build());
        request.setNode(node).addPath(node).clearLabels(); // a label counts for one fork
      }
    }
  }
}
