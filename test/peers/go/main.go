// An agent and a client on the official Go SDK: `peer agent <binding>...` or `peer client`.
package main

import (
	"log"
	"os"
)

// grpc-go stops at 4 MiB unless told otherwise.
const maxMessageBytes = 64 << 20

func main() {
	switch {
	case len(os.Args) > 2 && os.Args[1] == "agent":
		log.Fatal(serveAgent(os.Args[2:]))
	case len(os.Args) == 2 && os.Args[1] == "client":
		if err := answerCalls(); err != nil {
			log.Fatal(err)
		}
	default:
		log.Fatal("usage: peer agent <binding>... | peer client")
	}
}
