package main

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/canary"
	"rollcall/internal/monitor"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/monitortest"
	"rollcall/internal/testkit/observetest"
	"rollcall/internal/testkit/testtool"
)

// A simulation is the real collector and canary in front of a simulated cluster, on a fake clock.
type simulation struct {
	t      *testing.T
	kafka  *monitortest.Cluster
	poller *monitor.Poller
	seen   story
}

// Run and Fill make it the poller's last source, which sees each observation complete.
func (*simulation) Run(context.Context)            {}
func (s *simulation) Fill(o *detector.Observation) { s.seen = append(s.seen, *o) }

// simulate plays a story that no recording has, from a cluster that has been seen whole.
func simulate(t *testing.T, brokers int, topics []sim.Topic, play func(*simulation)) story {
	t.Helper()
	const canaryTopic = "rollcall-canary"
	s := &simulation{}
	spec := sim.Spec{Brokers: brokers, Topics: append(topics, sim.Topic{Name: canaryTopic, Partitions: brokers, Idle: true})}
	monitortest.Run(t, spec, func(t *testing.T, kafka *monitortest.Cluster) {
		eyes := collector.New(collector.Config{Bootstrap: kafka.Addrs(), Dialer: kafka.Dialer()})
		defer eyes.Close()
		client := canary.New(canary.Options{Topic: canaryTopic, Dialer: kafka.Dialer(), Logger: zerolog.Nop()})
		var running sync.WaitGroup
		defer running.Wait()
		ctx, stop := context.WithCancel(t.Context())
		defer stop()
		running.Go(func() { client.Run(ctx) })
		s.t, s.kafka, s.poller = t, kafka, monitor.Attended(eyes, kafka.Config, client, s)
		s.after(20*time.Second, nil)
		play(s)
	})
	return s.seen
}

// after does something to some brokers, and watches for a time.
func (s *simulation) after(wait time.Duration, act func(*sim.Cluster, int32), brokers ...int32) {
	s.kafka.Do(func(c *sim.Cluster) {
		for _, id := range brokers {
			act(c, id)
		}
	})
	for end := time.Now().Add(wait); time.Now().Before(end); {
		_, err := s.poller.Next(s.t.Context())
		testtool.Must(s.t, err)
	}
}

func watch(c *observetest.Cluster, seconds int) (s story) {
	for range seconds {
		s = append(s, c.Observe())
	}
	return s
}

// neverReturning is made without the simulator, which would take seconds over half an hour.
func neverReturning() story {
	c := observetest.New("never-returns", 3, 1, 6)
	whole := watch(c, 60)
	c.Stop(2)
	return append(whole, watch(c, 1800)...)
}

func topicsNamed(names ...string) (topics []sim.Topic) {
	for i, name := range names {
		topics = append(topics, sim.Topic{Name: name, Partitions: 6 + 6*(i%3)})
	}
	return topics
}

func simulatedMoments(t *testing.T) map[string]story {
	t.Helper()
	few := []string{sim.OffsetsTopic, "payments.authorisation-requests.v2"}
	many := slices.Clone(few)
	for i := range 2 * detector.MaxNamedTopics {
		many = append(many, fmt.Sprintf("orders.region-%02d.events", i))
	}
	return map[string]story{
		"roll_starts_at_3": simulate(t, 3, topicsNamed(few...), func(s *simulation) {
			s.after(10*time.Second, (*sim.Cluster).Stop, 3)
		}),
		"roll_ends_at_1": simulate(t, 3, topicsNamed(few...), func(s *simulation) {
			for _, id := range []int32{3, 2} {
				s.after(10*time.Second, (*sim.Cluster).Stop, id)
				s.after(40*time.Second, (*sim.Cluster).Start, id)
			}
			s.after(10*time.Second, (*sim.Cluster).Stop, 1)
		}),
		"three_topics": simulate(t, 3, topicsNamed(few...), func(s *simulation) {
			s.after(10*time.Second, (*sim.Cluster).Stop, 3)
			s.after(30*time.Second, (*sim.Cluster).Kill, 1)
		}),
		"wide_incident": simulate(t, 12, topicsNamed(many...), func(s *simulation) {
			s.after(40*time.Second, (*sim.Cluster).Kill, 2, 3, 4, 7, 10, 11)
		}),
	}
}
