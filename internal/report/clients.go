package report

import (
	"fmt"
	"slices"
	"time"

	"rollcall/detector"
)

const unknown = "unknown"

// Without gives the time for which clients went without an operation, if that
// is known. Coordinators can show that commits failed; only the canary shows that nothing did.
func Without(f detector.Felt, op detector.Operation) (length detector.Seconds, known bool) {
	switch op {
	case detector.Write:
		length = f.WithoutWrites
	case detector.Read:
		length = f.WithoutReads
	case detector.Commit:
		length = f.WithoutCommits
	}
	return length, f.Canary || length > 0
}

// A Felt is what clients felt in an event, in words.
type Felt struct {
	// Rows is empty if nothing was measured.
	Rows  []FeltRow
	Notes []string
}

// A FeltRow is one broker's restart, or the whole event.
type FeltRow struct{ During, Writes, Reads, Commits, WorstLatency string }

// FeltIn never gives a zero for what nobody measured.
func FeltIn(e *detector.Event) Felt {
	var f Felt
	if e.Felt != (detector.Felt{}) {
		for _, b := range e.Departed() {
			what := "Restart"
			if b.Crashes > 0 {
				what = "Crash"
			}
			f.Rows = append(f.Rows, feltRow(fmt.Sprintf("%s of broker %d", what, b.ID), b.Felt))
		}
		f.Rows = append(f.Rows, feltRow("The whole event", e.Felt))
		f.Notes = append(f.Notes, "A wait of up to two seconds counts only as latency.")
	}
	if !e.Felt.Canary {
		f.Notes = append(f.Notes, "The canary was off or could not run, so writes, reads and latency were not measured. ROLLCALL_CANARY_TOPIC turns it on.")
	}
	if e.GroupsRebalanced > 0 {
		f.Notes = append(f.Notes, Count(e.GroupsRebalanced, "consumer group")+" rebalanced.")
	}
	return f
}

func feltRow(during string, f detector.Felt) FeltRow {
	without := func(op detector.Operation) string {
		if length, known := Without(f, op); known {
			return length.Duration().Round(100 * time.Millisecond).String()
		}
		return unknown
	}
	row := FeltRow{during, without(detector.Write), without(detector.Read), without(detector.Commit), unknown}
	if f.Canary {
		row.WorstLatency = f.WorstLatency.Duration().Round(time.Millisecond).String()
	}
	return row
}

// ClientTroubles says where commits fail now, and what the canary cannot feel.
func ClientTroubles(c *detector.Cluster) (sentences []string) {
	if c == nil {
		return nil
	}
	named := slices.DeleteFunc(slices.Clone(c.CommitsFailing), func(id detector.BrokerID) bool { return id == detector.NoBroker })
	if len(named) > 0 {
		sentences = append(sentences, "Consumers cannot commit offsets at "+Brokers(named)+".")
	} else if len(c.CommitsFailing) > 0 {
		sentences = append(sentences, "Consumers cannot commit offsets.")
	}
	if len(c.CanaryUncovered) > 0 {
		sentences = append(sentences, "The canary does not cover "+Brokers(c.CanaryUncovered)+": none of its partitions is led there.")
	}
	return sentences
}
