package collector

import (
	"cmp"
	"slices"
	"time"

	"rollcall/detector"
)

// shunFor is how long a broker that failed to give Metadata is asked last.
const shunFor = 30 * time.Second

// A standing says how far a broker's view can be trusted. Lower is better.
type standing int

const (
	authoritative standing = iota // ZooKeeper's controller
	current                       // listed, and keeping up
	outsider                      // keeping up, but not a listed broker's address
	unresponsive                  // its latest probe is still out
	stale
)

// A source is an endpoint that could be asked about the cluster.
type source struct {
	*endpoint
	standing standing
	shunned  bool
}

// sources returns the endpoints that can speak for the cluster, best first.
// Among equals the one preferred comes first, so that connections are kept.
func (c *Collector) sources(preferred *endpoint) []source {
	reachable := c.reachableInCluster()
	var judge func(*endpoint) standing
	switch {
	case len(reachable) == 0:
		return nil
	case slices.ContainsFunc(reachable, func(e *endpoint) bool { return e.last.mode == detector.KRaft }):
		judge = c.judgeByOffset(reachable)
	default:
		judge = c.judgeByController(reachable)
	}
	sources := make([]source, len(reachable))
	for i, e := range reachable {
		sources[i] = source{e, judge(e), e.isShunned()}
		if e.waiting() {
			sources[i].standing = max(sources[i].standing, unresponsive)
		}
	}
	slices.SortFunc(sources, func(a, b source) int {
		return cmp.Or(
			cmp.Compare(a.standing, b.standing),
			trueFirst(!a.shunned, !b.shunned),
			trueFirst(a.endpoint == preferred, b.endpoint == preferred),
			cmp.Compare(b.last.offset, a.last.offset),
			compareLots(a, b),
		)
	})
	return sources
}

// runnerUp is the second source if that is keeping up, and otherwise the first.
func runnerUp(sources []source) *endpoint {
	if len(sources) > 1 && sources[1].standing <= current {
		return sources[1].endpoint
	}
	return sources[0].endpoint
}

func compareLots(a, b source) int { return cmp.Compare(a.lot, b.lot) }

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

func (e *endpoint) isShunned() bool { return time.Since(e.failedAt) < shunFor }

// reachableInCluster leaves out other clusters' brokers, which may have taken
// over an address. We follow another cluster only once ours has long been
// silent, and go back to the first that we saw as soon as it answers.
func (c *Collector) reachableInCluster() []*endpoint {
	byCluster := map[string][]*endpoint{}
	var largest string
	for _, e := range c.sortedEndpoints() {
		if !e.reachable() || e.outvoted {
			continue
		}
		id := e.last.intro.ClusterID
		if !slices.Contains(byCluster[id], e) {
			byCluster[id] = append(byCluster[id], e)
		}
		if len(byCluster[id]) > len(byCluster[largest]) {
			largest = id
		}
	}
	if c.view.metadata == nil {
		return byCluster[largest]
	}
	if home := byCluster[c.view.home]; home != nil {
		return home
	}
	if ours := byCluster[c.view.metadata.ClusterID]; ours != nil || !c.isOverdue() {
		return ours
	}
	return byCluster[largest]
}

func (c *Collector) freshestOffset() (offset int64) {
	for _, m := range c.members {
		if m.reachable() && m.last.intro.ClusterID == c.view.metadata.ClusterID && !m.outvoted && !c.onProbation(m.endpoint) {
			offset = max(offset, m.last.offset)
		}
	}
	return offset
}

// judgeByOffset is for KRaft. Probes race with the metadata log, so a broker
// is keeping up if it has what the freshest had a round ago.
func (c *Collector) judgeByOffset(reachable []*endpoint) func(*endpoint) standing {
	var bar int64
	for _, e := range reachable {
		bar = max(bar, e.last.offset)
	}
	if c.view.offsetLastRound > 0 {
		bar = min(bar, c.view.offsetLastRound)
	}
	return func(e *endpoint) standing {
		switch {
		case e.last.offset < bar:
			return stale
		case c.isListed(e):
			return current
		}
		return outsider
	}
}

// judgeByController is for ZooKeeper, where a broker that is cut off goes on
// naming the controller that it last knew, which may be itself.
func (c *Collector) judgeByController(reachable []*endpoint) func(*endpoint) standing {
	controller := electedController(reachable)
	return func(e *endpoint) standing {
		brokers := e.last.intro.Brokers
		isController := func(n detector.Node) bool { return n.ID == controller && addressOf(n) == e.address }
		switch {
		case e.last.intro.Controller != controller || len(brokers) == 0:
			return stale
		case slices.ContainsFunc(brokers, isController) && !e.isShunned() && !c.isCutOff(e):
			return authoritative
		case c.isListed(e):
			return current
		case c.isCutOff(e):
			return stale
		}
		return outsider
	}
}

// isCutOff reports whether the broker has stayed up since the cluster unlisted
// it. A bootstrap address may be another name for it.
func (c *Collector) isCutOff(e *endpoint) bool {
	return !c.isListed(e) && slices.ContainsFunc(c.members, func(m *member) bool {
		return !m.listed && m.unlistedAt.After(m.connectedAt) &&
			(m.endpoint == e || m.reachable() && m.last.sameView(e.last) && c.dissents(e))
	})
}

// electedController is the one that most brokers name. A tie goes to the one
// that more of them list, since a new controller has unlisted the old.
func electedController(voters []*endpoint) detector.BrokerID {
	votes, listings := map[detector.BrokerID]int{}, map[detector.BrokerID]int{}
	for _, e := range voters {
		if len(e.last.intro.Brokers) > 0 && !e.waiting() {
			votes[e.last.intro.Controller]++
		}
		for _, node := range e.last.intro.Brokers {
			listings[node.ID]++
		}
	}
	elected := voters[0].last.intro.Controller
	for id := range votes {
		if cmp.Or(cmp.Compare(votes[id], votes[elected]), cmp.Compare(listings[id], listings[elected]), cmp.Compare(id, elected)) > 0 {
			elected = id
		}
	}
	return elected
}

func (c *Collector) isListed(e *endpoint) bool {
	return slices.ContainsFunc(c.members, func(m *member) bool { return m.endpoint == e && m.listed })
}
