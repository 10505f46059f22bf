// Runs one support ticket through Turnout:
//
//	go generate && go run . '{"order": {"status": "paid", "amount": 80}, "message": "Refund me"}'
package main

//go:generate buf generate

import (
	"context"
	"fmt"
	"log"
	"os"

	pb "support/gen/turnout/v1"
)

// runTool stands for your own tools and agents. It returns JSON.
func runTool(node string) string {
	return fmt.Sprintf(`{"handled_by": %q}`, node)
}

func main() {
	if len(os.Args) != 2 {
		log.Fatal("give the ticket as one JSON argument")
	}
	state := os.Args[1]
	connection := connect()
	defer connection.Close()
	router := pb.NewRouterServiceClient(connection)
	classifier := pb.NewClassifierServiceClient(connection)
	traces := pb.NewTraceServiceClient(connection)
	ctx := context.Background()

	request := &pb.DecideRequest{
		Ruleset:   "support",
		StateForm: &pb.DecideRequest_StateJson{StateJson: state},
		Labels:    map[string]string{},
	}
	for {
		decision := must(router.Decide(ctx, request))
		// With the digest, the run keeps its rules through any reload.
		request.RunId, request.Version = decision.RunId, decision.Digest

		switch {
		case decision.Outcome == pb.Outcome_OUTCOME_NEEDS_CLASSIFICATION:
			request.Labels[decision.Classifier] = must(classifier.Classify(ctx, &pb.ClassifyRequest{
				Ruleset: request.Ruleset, Version: request.Version, RunId: request.RunId,
				Classifier: decision.Classifier, Text: decision.Text,
			})).Label
		case decision.Outcome != pb.Outcome_OUTCOME_ROUTED:
			log.Fatalln("stopped:", decision.Outcome, decision.Missing, decision.Problems)
		case decision.Node == "END":
			fmt.Println("run", request.RunId)
			return
		default:
			fmt.Println("->", decision.Node)
			must(traces.RecordStep(ctx, &pb.RecordStepRequest{
				Ruleset: request.Ruleset, Version: request.Version, RunId: request.RunId,
				Node: decision.Node, InputJson: state, OutputJson: runTool(decision.Node),
			}))
			request.Node, request.Path = decision.Node, append(request.Path, decision.Node)
			clear(request.Labels) // a label counts for one fork
		}
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
