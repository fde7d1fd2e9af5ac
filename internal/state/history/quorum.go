package history

import (
	"fmt"
	"slices"

	"rollcall/detector"
	"rollcall/internal/report"
)

// A Quorum is the KRaft voters, at present or over an event.
type Quorum struct {
	Voters, Down []detector.BrokerID
	// Lost is set where there was no controller.
	Lost bool
}

// Troubled is false without evidence of a quorum.
func (q Quorum) Troubled() bool { return len(q.Down) > 0 || q.Lost && len(q.Voters) > 0 }

// Others are the voters that were not seen to be down.
func (q Quorum) Others() []detector.BrokerID {
	return slices.DeleteFunc(slices.Clone(q.Voters), func(id detector.BrokerID) bool { return slices.Contains(q.Down, id) })
}

// Note says what the list of voters that are down cannot. Only the quorum's
// leader knows who is down, so the failure that ends the quorum goes unnamed.
func (q Quorum) Note() string {
	switch {
	case !q.Lost:
		return ""
	case len(q.Others()) <= len(q.Voters)/2:
		return "Check the controllers: the quorum needs a majority of its voters."
	default:
		return fmt.Sprintf("Check the controllers, %s too: a quorum without a leader cannot say which other voters are down.", report.IDs(q.Others()))
	}
}
