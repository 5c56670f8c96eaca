package main

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	a2agrpc "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
)

type call struct {
	URL       string
	Binding   a2a.TransportProtocol
	Operation string
	Request   json.RawMessage
}

type outcome struct {
	Results []any  `json:"results,omitempty"`
	Error   string `json:"error,omitempty"`
}

func answerCalls() error {
	input, output := json.NewDecoder(os.Stdin), json.NewEncoder(os.Stdout)
	for input.More() {
		var next call
		if err := input.Decode(&next); err != nil {
			return err
		}
		results, err := next.perform(context.Background())
		answer := outcome{Results: results}
		if err != nil {
			answer = outcome{Error: fmt.Sprintf("%s: %v", a2a.ErrorReason(err), err)}
		}
		if err := output.Encode(answer); err != nil {
			return err
		}
	}
	return nil
}

func (c call) connect(ctx context.Context) (*a2aclient.Client, error) {
	card, err := agentcard.DefaultResolver.Resolve(ctx, c.URL)
	if err != nil {
		return nil, err
	}
	// The SDK falls back to any binding on the card, which would hide a fault in the one under test.
	card.SupportedInterfaces = slices.DeleteFunc(card.SupportedInterfaces, func(offered *a2a.AgentInterface) bool {
		return offered.ProtocolBinding != c.Binding
	})
	return a2aclient.NewFromCard(ctx, card, a2agrpc.WithGRPCTransport(
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(maxMessageBytes)),
	))
}

func (c call) perform(ctx context.Context) ([]any, error) {
	client, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	defer client.Destroy()

	var request struct {
		a2a.SendMessageRequest
		ID a2a.TaskID
	}
	if err := json.Unmarshal(c.Request, &request); err != nil {
		return nil, err
	}
	switch c.Operation {
	case "getTask":
		task, err := client.GetTask(ctx, &a2a.GetTaskRequest{ID: request.ID})
		return []any{task}, err
	case "cancelTask":
		task, err := client.CancelTask(ctx, &a2a.CancelTaskRequest{ID: request.ID})
		return []any{task}, err
	case "sendMessage":
		result, err := client.SendMessage(ctx, &request.SendMessageRequest)
		return []any{a2a.StreamResponse{Event: result}}, err
	}
	var events []any
	for event, err := range client.SendStreamingMessage(ctx, &request.SendMessageRequest) {
		if err != nil {
			return nil, err
		}
		events = append(events, a2a.StreamResponse{Event: event})
	}
	return events, nil
}
