package roll

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"rollcall/detector"
	"rollcall/internal/monitor/gate"
	"rollcall/internal/report"
)

// A Target is a node to restart. Its address and rack are as last listed, and empty if it never was.
type Target struct {
	ID   detector.BrokerID `json:"id"`
	Host string            `json:"host,omitempty"`
	Port int32             `json:"port,omitempty"`
	Rack string            `json:"rack,omitempty"`
	// Dedicated marks a KRaft controller that is no broker.
	Dedicated bool `json:"dedicated_controller,omitempty"`
}

func (t Target) String() string {
	if t.Dedicated {
		return fmt.Sprintf("controller %d", t.ID)
	}
	return fmt.Sprintf("broker %d", t.ID)
}

func (t Target) address() string { return report.Address(detector.Broker{Host: t.Host, Port: t.Port}) }

func targetOf(b detector.Broker) Target {
	return Target{ID: b.ID, Host: b.Host, Port: b.Port, Rack: b.Rack}
}

func brokerIn(a *detector.Assessment, id detector.BrokerID) (b detector.Broker, expected bool) {
	if i := slices.IndexFunc(a.Brokers, func(b detector.Broker) bool { return b.ID == id }); i >= 0 {
		return a.Brokers[i], true
	}
	return detector.Broker{ID: id, State: detector.StateAway}, false
}

// choose finds the named nodes, each once, or else every broker, rack by rack.
// An earlier run knows the address of a broker that is away now.
func choose(names []string, a *detector.Assessment, earlier steps) (steps, error) {
	brokers := slices.Clone(a.Brokers)
	for i, b := range brokers {
		if s := earlier.find(b.ID); s != nil && b.Host == "" {
			brokers[i].Host, brokers[i].Port, brokers[i].Rack = s.Host, s.Port, s.Rack
		}
	}
	var chosen steps
	if len(names) == 0 {
		slices.SortStableFunc(brokers, func(a, b detector.Broker) int { return cmp.Compare(a.Rack, b.Rack) })
		for _, b := range brokers {
			chosen = append(chosen, &step{Target: targetOf(b), Phase: pending})
		}
	}
	for _, list := range names {
		for name := range strings.SplitSeq(list, ",") {
			t, err := lookUp(strings.TrimSpace(name), brokers, a.Cluster.Voters)
			if err != nil {
				return nil, err
			}
			if chosen.find(t.ID) == nil {
				chosen = append(chosen, &step{Target: t, Phase: pending})
			}
		}
	}
	return chosen, nil
}

func lookUp(name string, brokers []detector.Broker, voters []detector.BrokerID) (Target, error) {
	if name == "" { // a script's unset variable
		return Target{}, errors.New("a broker's name is empty: give an id or a host")
	}
	var q gate.Question
	if q.SetBroker(name) != nil {
		matches := gate.BrokersAt(name, brokers)
		if len(matches) != 1 {
			return Target{}, errors.New(gate.HostTrouble(name, matches, brokers).Sentence)
		}
		q.Broker = &matches[0]
	}
	var known []detector.BrokerID
	for _, b := range brokers {
		if b.ID == *q.Broker {
			return targetOf(b), nil
		}
		known = append(known, b.ID)
	}
	if slices.Contains(voters, *q.Broker) {
		return Target{ID: *q.Broker, Dedicated: true}, nil
	}
	return Target{}, fmt.Errorf("there is no broker %s: the cluster has %s", name, report.Brokers(known))
}

// left gives the steps still to do, in the order that the cluster now calls for: one
// that is under way, brokers that are away and so hold up all others, and the active controller last.
func (all steps) left(a *detector.Assessment) steps {
	rank := func(s *step) int {
		b, _ := brokerIn(a, s.ID)
		switch {
		case s.Phase != pending:
			return 0
		case a.Cluster == nil:
		case !s.Dedicated && b.State == detector.StateAway, slices.Contains(a.Cluster.VotersDown, s.ID):
			return 1
		case s.ID == a.Cluster.Controller:
			return 3
		}
		return 2
	}
	left := slices.DeleteFunc(slices.Clone(all), func(s *step) bool { return s.Phase == done })
	slices.SortStableFunc(left, func(a, b *step) int { return cmp.Compare(rank(a), rank(b)) })
	return left
}

// lastingObstacle finds a no that no waiting would lift, since the cluster is whole
// already. It is better met before the first restart than halfway through.
func (all steps) lastingObstacle(a *detector.Assessment, allowFragile bool) error {
	if a.Check(detector.NoBroker, allowFragile).Answer != detector.Yes || len(a.Cluster.VotersDown) > 0 || a.Cluster.Reassigning > 0 {
		return nil
	}
	for _, s := range all.left(a) {
		clearance := a.Check(s.ID, allowFragile)
		if clearance.Answer != detector.No {
			continue
		}
		remedy := "rollcall audit says what to change."
		if a.Check(s.ID, true).Answer != detector.No {
			remedy = "--allow-fragile accepts that."
		}
		return stopf("%s is not safe to restart even with the cluster whole. %s %s", s, sentences(clearance.Obstacles), remedy)
	}
	return nil
}

func sentences(obstacles []detector.Obstacle) string {
	var all []string
	for _, o := range obstacles {
		all = append(all, o.Sentence)
	}
	return strings.Join(all, " ")
}
