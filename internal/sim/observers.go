package sim

import (
	"encoding/json"
	"slices"
)

// Placement is a Confluent topic's confluent.placement.constraints.
type Placement struct {
	Replicas, Observers []RackCount
	Policy              Policy // none makes it a version 1 placement
	// Raw, if given, is what DescribeConfigs shows instead.
	Raw string
}

// RackCount asks for a number of replicas in a rack.
type RackCount struct {
	Rack  string
	Count int
}

// Policy says when an observer joins the ISR.
type Policy string

// The observer promotion policies.
const (
	UnderMinISR      Policy = "under-min-isr"
	UnderReplicated  Policy = "under-replicated"
	LeaderIsObserver Policy = "leader-is-observer"
)

func (p Placement) observers() int {
	n := 0
	for _, rack := range p.Observers {
		n += rack.Count
	}
	return n
}

// String returns the setting as a broker shows it, which is empty when it is not set.
func (p Placement) String() string {
	if p.Raw != "" || len(p.Replicas) == 0 {
		return p.Raw
	}
	version := 2
	if p.Policy == "" {
		version = 1
	}
	text, _ := json.Marshal(struct { // strings and numbers cannot fail
		Policy    Policy       `json:"observerPromotionPolicy,omitempty"`
		Version   int          `json:"version"`
		Replicas  []constraint `json:"replicas"`
		Observers []constraint `json:"observers"`
	}{p.Policy, version, constraints(p.Replicas), constraints(p.Observers)})
	return string(text)
}

type constraint struct {
	Count       int               `json:"count"`
	Constraints map[string]string `json:"constraints"`
}

func constraints(racks []RackCount) []constraint {
	out := []constraint{}
	for _, r := range racks {
		out = append(out, constraint{r.Count, map[string]string{"rack": r.Rack}})
	}
	return out
}

func (p *partition) observerIDs() []int32 {
	var ids []int32
	for _, r := range p.replicas {
		if r.observer {
			ids = append(ids, r.broker.id)
		}
	}
	return ids
}

// wantedISR is the size up to which observers fill the ISR.
func (c *Cluster) wantedISR(p *partition, observers int) int {
	switch policy := p.topic.Placement.Policy; {
	case policy == UnderMinISR:
		return c.minISR(p)
	case policy == UnderReplicated:
		return len(p.assigned) - observers
	case p.replica(p.leader).observer:
		return len(p.assigned)
	}
	return 0
}

// settleObservers promotes observers while the ISR is short, and demotes them
// when it no longer is. One that leads stays until it is replaced.
func (c *Cluster) settleObservers(p *partition) {
	observers := p.observerIDs()
	if len(observers) == 0 || !c.led(p) {
		p.short = false
		return
	}
	wanted := c.wantedISR(p, len(observers))
	if len(p.isr) < wanted && !p.short {
		p.shortAt = c.now
	}
	for _, id := range slices.Backward(observers) {
		switch r := p.replica(id); {
		case p.inISR(r) && len(p.isr) > wanted && id != p.leader:
			c.shrink(p, id)
		case !p.inISR(r) && len(p.isr) < wanted && c.caughtUp(p, r) && c.due(p.shortAt+c.spec.Timing.Promotion):
			c.expand(p, id)
		}
	}
	p.short = len(p.isr) < wanted
}
