package demo

import (
	"context"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"rollcall/internal/config"
	"rollcall/internal/daemon"
	"rollcall/internal/monitor"
	"rollcall/internal/monitor/transition"
	"rollcall/internal/sim"
)

// A part is what happens to one cluster of the fleet, while the others play theirs.
type part struct {
	name, team string
	play       func(*stage)
}

func fleetStory() Story {
	return Story{
		Name: "fleet", Summary: "One daemon and four clusters: one is rolled, one loses a broker, one hangs, and one is left alone.",
		cluster: threeZones(),
		parts: []part{
			{"orders", "shop", func(s *stage) {
				for id := range int32(2) {
					s.restart(id+1, "in orders, for an upgrade")
				}
			}},
			{"payments", "billing", func(s *stage) {
				s.pause(5 * time.Second)
				s.act(on(3, (*sim.Cluster).Stop), "Broker 3 of payments is stopped. Its new version will not start.")
				s.pause(restartBudget + 12*time.Second)
				s.act(func(c *sim.Cluster) { c.SetCatchUp(3, 10); c.Start(3) }, "Whoever was paged for payments rolls broker 3 back.")
				s.awaitWhole()
			}},
			{"logs", "platform", func(s *stage) {
				s.pause(2 * time.Second)
				s.act(onEach((*sim.Cluster).CutPath), "A firewall begins to drop every packet to logs.")
				s.pause(40 * time.Second)
				s.act(onEach((*sim.Cluster).RestorePath), "The firewall lets logs through again.")
				s.pause(10 * time.Second)
			}},
			{"search", "shop", func(*stage) {}},
		},
	}
}

func onEach(act func(*sim.Cluster, int32)) func(*sim.Cluster) {
	return func(c *sim.Cluster) {
		for _, id := range c.Brokers() {
			act(c, id)
		}
	}
}

// performFleet tells the story once. Each cluster speaks under its own name.
func (o Options) performFleet(ctx context.Context, n *narrator, listener net.Listener) (err error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stages := map[string]*stage{}
	fleet := daemon.Options{Config: config.Default(), Version: o.Version, Logger: zerolog.Nop()}
	for _, p := range o.Story.parts {
		spec := withCanaryTopic(o.Story.cluster)
		spec.ClusterID = "demo-" + p.name
		kafka, failed := sim.Serve(sim.New(spec), sim.Options{Pipes: o.pipes})
		if failed != nil {
			return errors.Join(failed, listener.Close())
		}
		defer func() { err = errors.Join(err, kafka.Close()) }()
		stages[p.name] = &stage{ctx: ctx, kafka: kafka, narrator: n}
		cfg := o.monitorFor(stages[p.name]).Config
		cfg.ClusterName, cfg.Labels = config.ClusterName(p.name), config.Labels{"team": p.team}
		fleet.Clusters = append(fleet.Clusters, config.Cluster{Config: cfg})
	}
	fleet.Equip = func(own monitor.Options, c config.Cluster) monitor.Options {
		simulated := o.monitorFor(stages[c.Name()])
		own.Dialer, own.Sources = simulated.Dialer, simulated.Sources
		own.Consumers = []monitor.Consumer{func(t transition.Transition) { n.cluster(c.Name(), t) }}
		return own
	}

	n.chapter("Four clusters at once")
	served := make(chan error, 1)
	go func() { defer stop(); served <- daemon.Serve(ctx, listener, fleet) }()
	var playing sync.WaitGroup
	for _, p := range o.Story.parts {
		playing.Go(func() {
			s := stages[p.name]
			s.pause(leadIn)
			p.play(s)
			s.pause(linger)
		})
	}
	playing.Wait()
	stop()
	return <-served
}

func (n *narrator) cluster(name string, t transition.Transition) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, r := range remarks(t) {
		n.screen.show(name, r)
	}
}
