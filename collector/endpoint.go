package collector

import (
	"context"
	"hash/maphash"
	"net"
	"slices"
	"strconv"
	"time"

	"rollcall/detector"
	"rollcall/internal/wire"
)

// An endpoint is an address that we talk to: a broker's, or one from the
// bootstrap list. Who answers there is for the roster to say.
type endpoint struct {
	*dialer
	close context.CancelFunc
	// wantedIn is the latest of the collector's syncs that kept it.
	wantedIn int
	// lot breaks ties between brokers, so that many sidecars spread their load.
	lot uint64

	// controlSlot is for calls that wait on the controller or on ZooKeeper.
	probeSlot, metadataSlot, controlSlot, groupSlot, requestSlot *slot

	probing
	allegiance
	fetch      *job // for Metadata
	configCall configCall
	// failedAt is when it last failed to give Metadata, and garbled whether
	// that was for an answer that we could not accept.
	failedAt time.Time
	garbled  bool
}

func (c *Collector) newEndpoint(address string) *endpoint {
	life, end := context.WithCancel(c.life)
	d := &dialer{address: address, via: c.config.Dialer, life: life, jobs: c.jobs, limiter: wire.NewDialLimiter(dialsPerSecond, time.Second)}
	return &endpoint{
		dialer: d, close: end, lot: maphash.String(c.shuffle, address),
		probeSlot: newSlot(d), metadataSlot: newSlot(d), controlSlot: newSlot(d), groupSlot: newSlot(d), requestSlot: newSlot(d),
	}
}

func addressOf(node detector.Node) string {
	return net.JoinHostPort(node.Host, strconv.Itoa(int(node.Port)))
}

// syncEndpoints opens and closes endpoints to match the roster.
func (c *Collector) syncEndpoints() {
	c.syncs++
	for _, m := range c.members {
		m.wantedIn = c.syncs
	}
	if c.needsBootstrap() {
		for _, address := range c.config.Bootstrap {
			c.endpointAt(address).wantedIn = c.syncs
		}
	}
	for address, e := range c.endpoints {
		if e.wantedIn != c.syncs {
			e.close()
			delete(c.endpoints, address)
		}
	}
}

func (c *Collector) endpointAt(address string) *endpoint {
	if c.endpoints[address] == nil {
		c.endpoints[address] = c.newEndpoint(address)
	}
	return c.endpoints[address]
}

// needsBootstrap reports whether the brokers that we know may not be enough to
// find the cluster by: a few that answer could be cut off from the rest.
func (c *Collector) needsBootstrap() bool {
	if c.view.metadata == nil || c.view.metadata.ClusterID != c.view.home || c.isLate() {
		return true
	}
	failing := 0
	for _, m := range c.members {
		if m.listed && m.last != nil && !c.answers(m) {
			failing++
		}
	}
	return 2*failing >= len(c.view.metadata.Brokers)
}

// sortedEndpoints gives the bootstrap list first, in the order in which it was written.
func (c *Collector) sortedEndpoints() []*endpoint {
	var sorted []*endpoint
	for _, address := range c.config.Bootstrap {
		if e := c.endpoints[address]; e != nil {
			sorted = append(sorted, e)
		}
	}
	for _, m := range c.members {
		if !slices.Contains(c.config.Bootstrap, m.address) {
			sorted = append(sorted, m.endpoint)
		}
	}
	return sorted
}
