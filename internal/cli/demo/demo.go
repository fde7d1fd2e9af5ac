// Package demo plays a story on a simulated cluster, and narrates what the
// real collector, canary and daemon make of it.
package demo

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/canary"
	"rollcall/internal/config"
	"rollcall/internal/connect/msk"
	"rollcall/internal/daemon"
	"rollcall/internal/monitor"
	"rollcall/internal/monitor/transition"
	"rollcall/internal/report"
	"rollcall/internal/sim"
	"rollcall/internal/sim/mskmock"
)

// The demo's budgets are seconds where the defaults are minutes.
const (
	pollInterval  = time.Second
	confirm       = 3 * time.Second
	restartBudget = 20 * time.Second
	stallBudget   = 40 * time.Second
	linger        = 8 * time.Second
)

const canaryTopic = "rollcall-canary"

// Options are the demo's surroundings.
type Options struct {
	Story       Story
	ClusterName config.ClusterName
	Version     string
	Screen      Screen
	// Listen is called for each daemon, which closes what it gets.
	Listen func() (net.Listener, error)
	// Once stops after the story, instead of telling it again.
	Once bool

	pipes *sim.Pipes                 // replaces TCP
	hook  func(*detector.Assessment) // sees each one
}

// Run tells the story until ctx ends.
func Run(ctx context.Context, o Options) error {
	n := &narrator{screen: o.Screen}
	for first := true; ctx.Err() == nil && (first || !o.Once); first = false {
		listener, err := o.Listen()
		if err != nil {
			return err
		}
		if first {
			o.introduce(listener.Addr())
		}
		perform := o.perform
		if o.Story.parts != nil {
			perform = o.performFleet
		}
		if err := perform(ctx, n, listener); err != nil {
			return err
		}
	}
	return nil
}

func (o Options) introduce(addr net.Addr) {
	brokers := report.Count(sim.New(o.Story.cluster).Spec().Brokers, "broker")
	if o.Story.parts != nil {
		brokers = report.Count(len(o.Story.parts), "cluster") + " of " + brokers
	}
	o.Screen.paragraph("", report.Bold, "rollcall demo "+o.Story.Name+": "+o.Story.Summary)
	o.Screen.paragraph("", "", fmt.Sprintf("The real daemon and its canary are watching %s, simulated on loopback. Time is brisk here: a restart may take %s, where the default is %s.",
		brokers, report.Duration(restartBudget), report.Duration(detector.DefaultConfig().RestartBudget)))
	fmt.Fprintf(o.Screen, "\n  Status page    http://%[1]s/\n  Metrics        http://%[1]s/metrics\n  Other stories  rollcall demo --list\n  To stop        Ctrl-C\n", addr)
}

// perform tells the story to one daemon, as often as that can hear it.
func (o Options) perform(ctx context.Context, n *narrator, listener net.Listener) error {
	kafka, err := sim.Serve(sim.New(withCanaryTopic(o.Story.cluster)), sim.Options{Pipes: o.pipes})
	if err != nil {
		return errors.Join(err, listener.Close())
	}
	ctx, stop := context.WithCancel(ctx)
	group, ctx := errgroup.WithContext(ctx)
	s := &stage{ctx: ctx, kafka: kafka, narrator: n}
	if o.Story.msk != nil {
		s.aws = mskmock.New(*o.Story.msk)
	}
	group.Go(func() error { return daemon.Run(ctx, listener, o.monitorFor(s)) })
	for told := 1; ctx.Err() == nil; told++ {
		o.Story.play(s)
		kafka.Do(tidy)
		if o.Once || told == o.Story.tellings {
			break
		}
	}
	stop()
	return errors.Join(group.Wait(), kafka.Close())
}

// withCanaryTopic adds what the canary would create: a partition for each broker to lead.
func withCanaryTopic(spec sim.Spec) sim.Spec {
	spec.Topics = append(slices.Clip(spec.Topics), sim.Topic{Name: canaryTopic, Partitions: sim.New(spec).Spec().Brokers, Idle: true})
	return spec
}

// tidy undoes what a story changed in passing, so that it plays the same again.
func tidy(c *sim.Cluster) {
	for _, id := range c.Brokers() {
		c.SetCatchUp(id, c.Spec().Timing.CatchUp)
	}
	c.ElectPreferred()
}

// monitorFor starts from the defaults, so that no setting meant for a real cluster reaches the demo.
func (o Options) monitorFor(s *stage) monitor.Options {
	cfg := config.Default()
	cfg.Brokers, cfg.ClusterName = s.kafka.Addrs(), o.ClusterName
	cfg.PollInterval, cfg.Confirm, cfg.Linger = pollInterval, confirm, linger
	cfg.RestartBudget, cfg.CrashBudget, cfg.UnreachableBudget, cfg.StallBudget = restartBudget, restartBudget, restartBudget, stallBudget

	d := monitor.Options{Config: cfg, Version: o.Version, Logger: zerolog.Nop()}
	d.Consumers = append(d.Consumers, func(t transition.Transition) {
		s.kafka.Do(s.narrator.writes)
		s.narrator.rollcall(t)
		if o.hook != nil {
			o.hook(t.After)
		}
	})
	d.Dialer = collector.Plaintext(new(net.Dialer).DialContext)
	if o.pipes != nil {
		d.Dialer = collector.Plaintext(o.pipes.DialContext)
	}
	d.Sources = append(d.Sources, canary.New(canary.Options{Topic: canaryTopic, Dialer: d.Dialer, Logger: d.Logger}))
	if s.aws != nil {
		d.Sources = append(d.Sources, msk.NewWatcher(msk.NewAPI(mskmock.ARN, s.aws.Config()), pollInterval, d.Logger))
	}
	return d
}
