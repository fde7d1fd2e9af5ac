//go:build bench

package bench

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/bench/script"
)

// roundGap is a silence that ends a burst of requests. The baseline wakes once for each burst.
const roundGap = 500 * time.Millisecond

// A recording is the requests that a cluster got, in order.
type recording struct {
	// earlier is how many connections it had accepted before.
	earlier int
	calls   []recorded
}

type recorded struct {
	sim.Call
	at time.Time
}

func record(server *sim.Server, during func()) recording {
	var mu sync.Mutex
	r := recording{earlier: server.Stats().Connections}
	server.Intercept(func(call sim.Call) sim.Reply {
		mu.Lock()
		defer mu.Unlock()
		r.calls = append(r.calls, recorded{call, time.Now()})
		return sim.Reply{}
	})
	during()
	server.Intercept(nil)
	mu.Lock()
	defer mu.Unlock()
	return r
}

func (c recorded) frame() []byte {
	return kmsg.NewRequestFormatter(kmsg.FormatterClientID(c.ClientID)).AppendRequest(nil, c.Request, c.CorrelationID)
}

// contents counts each request by its broker and its every byte.
func (r recording) contents() map[string]int {
	counts := map[string]int{}
	for _, c := range r.calls {
		counts[string(c.Broker)+string(c.frame())]++
	}
	return counts
}

func (r recording) script(server *sim.Server) (s script.Script) {
	last := map[int]recorded{}
	for _, c := range r.calls {
		last[c.Connection] = c
	}
	connections := slices.Sorted(maps.Keys(last))
	s.Kept, _ = slices.BinarySearch(connections, r.earlier+1)
	for _, n := range connections {
		s.Addresses = append(s.Addresses, server.Addr(last[n].Broker))
	}
	for i, c := range r.calls {
		if i == 0 || c.at.Sub(r.calls[i-1].at) > roundGap {
			s.Rounds = append(s.Rounds, script.Round{At: c.at.Sub(r.calls[0].at)})
		}
		round, connection := &s.Rounds[len(s.Rounds)-1], slices.Index(connections, c.Connection)
		j, found := slices.BinarySearchFunc(round.Exchanges, connection, func(e script.Exchange, n int) int { return cmp.Compare(e.Connection, n) })
		if !found {
			round.Exchanges = slices.Insert(round.Exchanges, j, script.Exchange{Connection: connection})
		}
		e := &round.Exchanges[j]
		e.Requests, e.Last = append(e.Requests, c.frame()), connection >= s.Kept && c.Request == last[c.Connection].Request
	}
	return s
}

// replay has the baseline send the same requests again, and returns its CPU time. Nothing else may use the cluster.
func (r recording) replay(t *testing.T, server *sim.Server) time.Duration {
	var input bytes.Buffer
	testtool.Must(t, gob.NewEncoder(&input).Encode(r.script(server)))
	cmd := exec.Command(build(t, "baseline"))
	cmd.Stdin, cmd.Stderr = &input, t.Output()
	var output []byte
	var err error
	again := record(server, func() { output, err = cmd.Output() })
	testtool.Must(t, err)
	if !maps.Equal(again.contents(), r.contents()) {
		t.Fatalf("the baseline's %d requests are not the daemon's %d", len(again.calls), len(r.calls))
	}
	cpu, err := time.ParseDuration(strings.TrimSpace(string(output)))
	testtool.Must(t, err)
	return cpu
}
