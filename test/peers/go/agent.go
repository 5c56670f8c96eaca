package main

import (
	"context"
	"fmt"
	"iter"
	"net"
	"net/http"

	"github.com/a2aproject/a2a-go/v2/a2a"
	a2agrpc "github.com/a2aproject/a2a-go/v2/a2agrpc/v1"
	"github.com/a2aproject/a2a-go/v2/a2asrv"
	"google.golang.org/grpc"
)

type echo struct{}

func (echo) Execute(ctx context.Context, turn *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		report := func(state a2a.TaskState, message *a2a.Message) bool {
			return yield(a2a.NewStatusUpdateEvent(turn, state, message), nil)
		}
		say := func(text string) *a2a.Message {
			return a2a.NewMessageForTask(a2a.MessageRoleAgent, turn, a2a.NewTextPart(text))
		}

		command := turn.Message.Parts[0].Text()
		if command == "reply" {
			yield(a2a.NewMessage(a2a.MessageRoleAgent, a2a.NewTextPart("A reply")), nil)
			return
		}
		if turn.StoredTask == nil && !yield(a2a.NewSubmittedTask(turn, turn.Message), nil) {
			return
		}
		if !report(a2a.TaskStateWorking, nil) {
			return
		}
		switch command {
		case "ask":
			report(a2a.TaskStateInputRequired, say("What next?"))
		case "fail":
			report(a2a.TaskStateFailed, say("It failed"))
		case "wait":
			<-ctx.Done()
		default:
			if yieldChunks(turn, yield) {
				report(a2a.TaskStateCompleted, nil)
			}
		}
	}
}

func yieldChunks(turn *a2asrv.ExecutorContext, yield func(a2a.Event, error) bool) bool {
	requested, _ := turn.Message.Metadata["chunks"].(float64)
	chunks := max(int(requested), 1)
	id := a2a.NewArtifactID()
	for chunk := 1; chunk <= chunks; chunk++ {
		event := a2a.NewArtifactUpdateEvent(turn, id, turn.Message.Parts...)
		event.Append, event.LastChunk = chunk > 1, chunk == chunks
		if !yield(event, nil) {
			return false
		}
	}
	return true
}

func (echo) Cancel(_ context.Context, turn *a2asrv.ExecutorContext) iter.Seq2[a2a.Event, error] {
	return func(yield func(a2a.Event, error) bool) {
		yield(a2a.NewStatusUpdateEvent(turn, a2a.TaskStateCanceled, nil), nil)
	}
}

func serveAgent(bindings []string) error {
	httpListener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	grpcListener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	url := "http://" + httpListener.Addr().String()
	addresses := map[string]string{
		"JSONRPC":   url + "/jsonrpc",
		"HTTP+JSON": url + "/rest",
		"GRPC":      grpcListener.Addr().String(),
	}
	card := &a2a.AgentCard{
		Name:               "Peer",
		Description:        "Echoes each message.",
		Version:            "1.0.0",
		Capabilities:       a2a.AgentCapabilities{Streaming: true},
		DefaultInputModes:  []string{"*/*"},
		DefaultOutputModes: []string{"*/*"},
		Skills:             []a2a.AgentSkill{{ID: "echo", Name: "Echo", Description: "Echoes each message."}},
	}
	for _, binding := range bindings {
		offered := a2a.NewAgentInterface(addresses[binding], a2a.TransportProtocol(binding))
		card.SupportedInterfaces = append(card.SupportedInterfaces, offered)
	}

	handler := a2asrv.NewHandler(echo{})
	routes := http.NewServeMux()
	routes.Handle(a2asrv.WellKnownAgentCardPath, a2asrv.NewStaticAgentCardHandler(card))
	routes.Handle("/jsonrpc", a2asrv.NewJSONRPCHandler(handler))
	routes.Handle("/rest/", http.StripPrefix("/rest", a2asrv.NewRESTHandler(handler)))
	grpcServer := grpc.NewServer(grpc.MaxRecvMsgSize(maxMessageBytes))
	a2agrpc.NewHandler(handler).RegisterWith(grpcServer)

	stopped := make(chan error)
	go func() { stopped <- grpcServer.Serve(grpcListener) }()
	go func() { stopped <- http.Serve(httpListener, routes) }()
	fmt.Println(url)
	return <-stopped
}
