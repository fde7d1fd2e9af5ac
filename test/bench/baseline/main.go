// Baseline is the simplest exporter that could see what rollcall sees: each
// scrape reads all Metadata through kafka-go's decoder, and counts.
package main

import (
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"sync"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// metadataVersion is the newest that kafka-go has.
const metadataVersion = 8

func main() {
	socket, err := net.Dial("tcp", os.Getenv("BENCH_BROKER"))
	if err != nil {
		log.Fatal(err)
	}
	conn := protocol.NewConn(socket, "baseline")
	conn.SetVersions(map[protocol.ApiKey]int16{protocol.Metadata: metadataVersion})

	var oneAtATime sync.Mutex
	log.Fatal(http.ListenAndServe(os.Getenv("BENCH_LISTEN"), http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		answer, err := conn.RoundTrip(&metadata.Request{})
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		partitions, underReplicated := count(answer.(*metadata.Response))
		fmt.Fprintf(w, "partitions %d\nunder_replicated_partitions %d\n", partitions, underReplicated)
	})))
}

func count(answer *metadata.Response) (partitions, underReplicated int) {
	for _, topic := range answer.Topics {
		for _, p := range topic.Partitions {
			if partitions++; len(p.IsrNodes) < len(p.ReplicaNodes) {
				underReplicated++
			}
		}
	}
	return partitions, underReplicated
}
