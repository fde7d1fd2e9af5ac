package sim

import (
	"errors"
	"fmt"
	"maps"
	"net"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Options say how a cluster is served. The zero value is loopback TCP in real time.
type Options struct {
	// Manual stops the cluster's clock, but for calls of Server.Advance.
	Manual bool
	// Pipes, if given, replaces TCP.
	Pipes *Pipes
	// Wrap, if given, is applied to each listener that a broker opens, as for TLS.
	Wrap func(broker int32, l net.Listener) net.Listener
}

// Stats count what clients have asked of a Server.
type Stats struct {
	Connections int // ever accepted
	Open        int
	Requests    map[kmsg.Key]int
}

// Server serves a Cluster over Kafka's wire protocol. It is safe for concurrent use.
type Server struct {
	options Options
	started time.Time
	workers sync.WaitGroup

	mu        sync.Mutex
	cluster   *Cluster
	ports     map[int32]*port
	changed   chan struct{} // closed, and replaced, when the cluster may have changed
	timer     *time.Timer
	closed    bool
	err       error
	stats     Stats
	intercept Interceptor
	denied    map[kmsg.Key]bool
	withdrawn map[kmsg.Key]bool
	metadata  map[metadataKey]*encodedMetadata
}

// Serve opens a listener for each running broker. From then on, touch the cluster only inside Do.
func Serve(c *Cluster, options Options) (*Server, error) {
	s := &Server{
		options: options, started: time.Now().Add(-c.now), cluster: c,
		ports: map[int32]*port{}, changed: make(chan struct{}),
		stats:  Stats{Requests: map[kmsg.Key]int{}},
		denied: map[kmsg.Key]bool{}, withdrawn: map[kmsg.Key]bool{},
		metadata: map[metadataKey]*encodedMetadata{},
	}
	var err error
	s.Do(func(*Cluster) { err = s.err })
	if err != nil {
		return nil, s.Close()
	}
	return s, nil
}

// Close ends every connection. It returns any failure that there has been to open a port.
func (s *Server) Close() error {
	s.mu.Lock()
	s.closed = true
	if s.timer != nil {
		s.timer.Stop()
	}
	for _, p := range s.ports {
		p.release()
	}
	err := s.err
	s.mu.Unlock()
	s.workers.Wait()
	return err
}

// Do runs f on the cluster as it is now. Ports have opened and closed to match by the time it returns.
func (s *Server) Do(f func(*Cluster)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.catchUp()
	s.syncPorts()
	f(s.cluster)
	s.publish()
}

// Advance moves the clock of a Manual server.
func (s *Server) Advance(d time.Duration) {
	s.Do(func(c *Cluster) { s.advanceTo(c.now + d) })
}

// Addr returns a broker's address, whether or not it is running.
func (s *Server) Addr(id int32) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.ports[id].addr
}

// Addrs returns every broker's address, in order of id.
func (s *Server) Addrs() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	var addrs []string
	for _, b := range s.cluster.brokers {
		addrs = append(addrs, s.ports[b.id].addr)
	}
	return addrs
}

// Move gives a broker a new address. The old one refuses.
func (s *Server) Move(id int32) {
	s.Do(func(*Cluster) {
		s.ports[id].release()
		delete(s.ports, id)
		clear(s.metadata)
	})
}

// Disconnect drops a broker's connections. Its port stays open.
func (s *Server) Disconnect(id int32) {
	s.Do(func(*Cluster) { s.ports[id].disconnect() })
}

// Deny answers the given APIs as a broker does when an ACL is missing. It replaces any earlier list.
func (s *Server) Deny(keys ...kmsg.Key) { s.replace(s.denied, keys) }

// Withdraw stops offering the given APIs. It replaces any earlier list.
func (s *Server) Withdraw(keys ...kmsg.Key) { s.replace(s.withdrawn, keys) }

func (s *Server) replace(set map[kmsg.Key]bool, keys []kmsg.Key) {
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(set)
	for _, key := range keys {
		set[key] = true
	}
}

// Stats returns the counts so far.
func (s *Server) Stats() Stats {
	s.mu.Lock()
	defer s.mu.Unlock()
	stats := s.stats
	stats.Requests = maps.Clone(stats.Requests)
	return stats
}

// catchUp brings the cluster up to the wall clock, and reports whether any rule ran.
func (s *Server) catchUp() bool {
	return !s.options.Manual && s.advanceTo(time.Since(s.started))
}

// advanceTo stops at each deadline, so that even the briefest restart drops its connections.
func (s *Server) advanceTo(target time.Duration) (ran bool) {
	c := s.cluster
	for c.wake <= target {
		c.Advance(c.wake - c.now)
		s.syncPorts()
		ran = true
	}
	c.Advance(target - c.now)
	return ran
}

// publish makes a change to the cluster visible to ports, waiting requests and the timer.
func (s *Server) publish() {
	s.syncPorts()
	close(s.changed)
	s.changed = make(chan struct{})
	if s.timer != nil {
		s.timer.Stop()
	}
	if !s.options.Manual && !s.closed {
		s.timer = time.AfterFunc(s.cluster.wake-s.cluster.now, func() { s.Do(func(*Cluster) {}) })
	}
}

func (s *Server) syncPorts() {
	for _, b := range s.cluster.brokers {
		if s.closed {
			return
		}
		if err := s.syncPort(b.id); err != nil {
			s.err = errors.Join(s.err, fmt.Errorf("simulated broker %d: %w", b.id, err))
		}
	}
}
