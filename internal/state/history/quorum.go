package history

import "rollcall/detector"

// A Quorum is the KRaft voters, at present or over an event.
type Quorum struct {
	Voters, Down []detector.BrokerID
	// Lost is set where there was no controller.
	Lost bool
}

// Troubled is false without evidence of a quorum.
func (q Quorum) Troubled() bool { return len(q.Down) > 0 || q.Lost && len(q.Voters) > 0 }

// Note says what the list of voters that are down cannot. Only the quorum's
// leader knows who is down, so the failure that ends the quorum goes unnamed.
func (q Quorum) Note() string {
	switch {
	case !q.Lost:
		return ""
	case len(q.Down) == len(q.Voters):
		return "Check the controllers."
	}
	return "Check the controllers, every one: a quorum without a leader cannot say which other voters are down."
}
