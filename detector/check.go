package detector

import (
	"cmp"
	"fmt"
	"slices"
)

// Answer is the gist of a Clearance.
type Answer string

// The answers.
const (
	Yes        Answer = "yes"
	No         Answer = "no"
	CannotTell Answer = "cannot_tell"
)

// A Clearance says whether a broker may be restarted, or the cluster is whole.
type Clearance struct {
	Answer Answer `json:"answer"`
	// Obstacles are what makes it No, or else what makes it CannotTell.
	Obstacles []Obstacle `json:"obstacles"`
	// Estimate is the longest catch-up in the way, if that is known.
	Estimate Seconds `json:"estimate_seconds,omitempty"`
	// Warnings come with a Yes during an incident, for which a restart can be the cure.
	Warnings []Obstacle `json:"warnings,omitempty"`
}

// An Obstacle is one thing in the way.
type Obstacle struct {
	Brokers  []BrokerID `json:"brokers,omitempty"`
	Topics   []string   `json:"topics,omitempty"`
	Sentence string     `json:"sentence"`
}

// gate is what Check needs beyond an assessment's public figures.
type gate struct {
	counts     *counts
	controller controllerView
	// unfit has an obstacle for each broker that is not up and in sync.
	unfit []Obstacle
}

// Check says whether a broker, or a quorum voter, may be restarted now. One
// that is already stopped gets the same test, so that a rerun works. With
// NoBroker it says whether the cluster is whole.
//
// allowFragile leaves out the partitions that go down in every restart, but
// not those of __consumer_offsets and __transaction_state.
func (a *Assessment) Check(id BrokerID, allowFragile bool) Clearance {
	if a.Cluster == nil {
		return Clearance{Answer: CannotTell, Obstacles: a.blindSpots()}
	}
	b := a.gate.counts.brokers[id]
	if b == nil && id != NoBroker && !slices.Contains(a.Cluster.Voters, id) {
		unknown := fmt.Sprintf("Broker %d is not listed, holds no replicas that we can see, and is no known voter.", id)
		if a.Cluster.Mode == KRaft && len(a.Cluster.Voters) == 0 {
			fact := fmt.Sprintf("node %d is no broker that we can see, and the quorum has not said who its voters are", id)
			unknown = sentence(fact, cmp.Or(a.remedy(EvidenceQuorum), "a controller may be frozen or down"))
		}
		return Clearance{Answer: CannotTell, Obstacles: []Obstacle{{Brokers: []BrokerID{id}, Sentence: unknown}}}
	}

	obstacles := slices.DeleteFunc(slices.Clone(a.gate.unfit), func(o Obstacle) bool { return o.Brokers[0] == id })
	obstacles = append(obstacles, a.quorumObstacles(id)...)
	unknowns := a.blindSpots()
	if b != nil {
		obstacles = append(obstacles, b.obstacles(allowFragile)...)
		unknowns = append(unknowns, a.assumptions(b)...)
	}

	switch {
	case len(obstacles) > 0:
		return Clearance{Answer: No, Obstacles: obstacles, Estimate: a.longestCatchUp(id)}
	case len(unknowns) > 0:
		return Clearance{Answer: CannotTell, Obstacles: unknowns}
	default:
		return Clearance{Answer: Yes, Obstacles: []Obstacle{}, Warnings: a.warnings()}
	}
}

func (a *Assessment) warnings() []Obstacle {
	var found []Obstacle
	for _, f := range a.Reasons {
		if f.Reason.Verdict() == Incident {
			found = append(found, Obstacle{Brokers: f.Brokers, Topics: f.Topics, Sentence: "An incident is open. " + f.Sentence})
		}
	}
	return found
}

func newGate(f *facts, j *judgement) gate {
	g := gate{counts: f.counts, controller: f.controller}
	for _, b := range f.brokers {
		if trouble := unfitness(f, j, b); trouble != "" {
			g.unfit = append(g.unfit, Obstacle{Brokers: []BrokerID{b.ID}, Sentence: sentence(b.String()+" "+trouble, "")})
		}
	}
	return g
}

// unfitness overlooks nothing: a wrong no costs a second, a wrong yes an outage.
func unfitness(f *facts, j *judgement, b *brokerView) string {
	waiting := f.clients.longestWait(func(w wait) bool { return slices.Contains(w.Brokers, b.ID) })
	flapping, _ := findReason(j.reasons, ClientsFailing)
	switch {
	case b.mismatched():
		return "is not what answers at its address, or follows another quorum"
	case !b.Listed:
		return "is away"
	case b.gone():
		return "is shutting down"
	case !b.answers():
		return "does not answer"
	case b.cutOff():
		return "serves an outdated view of the cluster"
	case b.behind():
		return "is not in sync: " + brokerViews{b}.backlog()
	case f.writes.stuckAt(b.ID):
		return "has writes that its followers are not copying"
	case waiting.pending:
		return "is failing its clients: " + waiting.What
	case slices.Contains(flapping.Brokers, b.ID):
		return "has been failing its clients"
	default:
		return ""
	}
}

func (a *Assessment) quorumObstacles(id BrokerID) []Obstacle {
	if a.gate.controller.missing() {
		return []Obstacle{{Sentence: "There is no controller."}}
	}
	c := a.Cluster
	left := len(c.Voters) - len(c.VotersDown)
	if slices.Contains(c.Voters, id) && !slices.Contains(c.VotersDown, id) {
		left--
	}
	if len(c.Voters) == 0 || left > len(c.Voters)/2 {
		return nil
	}
	fact := fmt.Sprintf("the quorum would have %d of its %s, which is no majority", left, count(len(c.Voters), "voter"))
	if len(c.VotersDown) > 0 {
		fact += ": " + numbered("voter", c.VotersDown) + " " + agree(len(c.VotersDown), "is", "are") + " down"
	}
	return []Obstacle{{Brokers: c.VotersDown, Sentence: sentence(fact, "")}}
}

func (b *brokerCounts) obstacles(allowFragile bool) []Obstacle {
	var found []Obstacle
	note := func(topics topicList, format string) {
		if topics.count > 0 {
			found = append(found, Obstacle{Topics: topics.names, Sentence: fmt.Sprintf(format, b.id, topics)})
		}
	}
	note(b.needed, "Without broker %d, acks=all writes to %s stop: too few replicas are in sync.")
	if !allowFragile {
		note(b.neededByFragile, "Without broker %d, acks=all writes to fragile %s stop, as in any restart.")
	}
	return found
}

// blindSpots are the reasons to doubt any yes.
func (a *Assessment) blindSpots() []Obstacle {
	var found []Obstacle
	for _, f := range a.Reasons {
		if f.Reason.Verdict() == Unknown || f.Reason == ZooKeeperUnreachable {
			found = append(found, Obstacle{Sentence: f.Sentence})
		}
	}
	for _, advice := range a.Advisories {
		if advice.Advisory == TopicsHidden {
			found = append(found, Obstacle{Sentence: advice.Sentence})
		}
	}
	if a.Cluster != nil && !a.gate.controller.seen {
		found = append(found, Obstacle{Sentence: sentence("no sign of a working controller has been seen", a.remedy(EvidenceQuorum))})
	}
	return found
}

func (a *Assessment) assumptions(b *brokerCounts) []Obstacle {
	if b.assumed.count == 0 {
		return nil
	}
	fact := fmt.Sprintf("min ISR of %s could not be read", b.assumed)
	return []Obstacle{{Topics: b.assumed.names, Sentence: sentence(fact, a.remedy(EvidenceTopicConfigs))}}
}

func (a *Assessment) remedy(kind EvidenceKind) string {
	for _, e := range a.Evidence {
		if e.Kind == kind && e.Permission != "" {
			return "grant " + e.Permission
		}
	}
	return ""
}

func (a *Assessment) longestCatchUp(except BrokerID) Seconds {
	var longest Seconds
	for _, b := range a.Brokers {
		if b.ID != except {
			longest = max(longest, b.CatchupEstimate)
		}
	}
	return longest
}
