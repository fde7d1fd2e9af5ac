package daemon

import (
	"context"
	"net/http"
	"runtime"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/config"
	"rollcall/internal/connect/msk"
	"rollcall/internal/control"
	"rollcall/internal/metrics"
	"rollcall/internal/monitor"
	"rollcall/internal/monitor/gate"
	"rollcall/internal/monitor/transition"
	"rollcall/internal/notify"
	"rollcall/internal/notify/cloudwatch"
	"rollcall/internal/report"
	"rollcall/internal/state/store"
	"rollcall/internal/web"
	"rollcall/internal/web/page"
	"rollcall/internal/wiring/watch"
)

// A Cluster is a monitor, with all that hangs on it.
type Cluster struct {
	options monitor.Options
	started time.Time
	monitor *monitor.Monitor
	control *control.Store
	// wiring is nil unless it is checked.
	wiring *watch.Watcher
	// notifier is nil while every receiver is off.
	notifier *notify.Notifier
	// fleetTickets may be nil.
	fleetTickets func() []alert.Alert
}

// NewCluster opens the state directory, which Run closes. It calls no server.
func NewCluster(o monitor.Options) (*Cluster, error) {
	servers, err := watch.Open(o.Config)
	if err != nil {
		return nil, err
	}
	if _, err := o.Config.Control.ReadToken(); err != nil {
		return nil, err
	}
	c := &Cluster{started: time.Now()}
	c.control = control.New(control.Options{
		Settings: o.Config.Control, Dir: o.Config.StateDir, KafkaCluster: string(o.Config.ClusterName), Logger: o.Logger,
		Alerts: c.Alerts, Memory: o.Memory.Control,
	})
	o.Sources = append(slices.Clip(o.Sources), c.control)
	if c.notifier, err = NewNotifier(o.Config, o.Version, o.Logger); err != nil {
		return nil, err
	} else if c.notifier != nil {
		o.Consumers = append(slices.Clip(o.Consumers), func(t transition.Transition) { c.notifier.Observe(t.After, t.Alerts) })
	}
	c.fleetTickets, o.Tickets = o.Tickets, c.tickets
	c.options, c.monitor = o, monitor.New(o)
	c.control.Attach(c.monitor)
	if servers != nil {
		c.wiring = &watch.Watcher{Servers: *servers, Config: o.Config, History: c.monitor.History(), Logger: o.Logger, Assessment: c.assessment}
	}
	return c, nil
}

// NewNotifier returns nil if no receiver is set.
func NewNotifier(cfg config.Config, version string, log zerolog.Logger) (*notify.Notifier, error) {
	var publishers []notify.Publisher
	if namespace := cfg.CloudWatch.Namespace; namespace != "" {
		p, err := cloudwatch.Open(namespace, string(cfg.ClusterName), cfg.MSK.ClusterARN.Region(), cfg.Security)
		if err != nil {
			return nil, err
		}
		publishers = append(publishers, p)
	}
	return notify.New(notify.Options{
		Publishers: publishers,
		Settings:   cfg.Notify, Cluster: string(cfg.ClusterName), Labels: cfg.Labels, StateDir: cfg.StateDir, Version: version, Logger: log,
	})
}

// Run watches until ctx ends. Call it once.
func (c *Cluster) Run(ctx context.Context) {
	if c.wiring != nil {
		c.wiring.Start(ctx)
	}
	if c.notifier != nil {
		// It outlasts the monitor, whose last round may page, but must let go of the outbox if that is stuck.
		stop := c.notifier.Start(ctx)
		defer stop()
		defer context.AfterFunc(ctx, func() { time.AfterFunc(stopLimit*2/3, stop) })()
	}
	c.monitor.Run(ctx)
}

// Metrics returns the cluster's part of a scrape.
func (c *Cluster) Metrics() metrics.Source {
	source := metrics.Source{Labels: c.options.Config.Labels.With(c.options.Config.ClusterName), Latest: c.snapshot}
	for _, s := range c.options.Sources {
		if collector, ok := s.(prometheus.Collector); ok {
			source.Collectors = append(source.Collectors, collector)
		}
	}
	if c.notifier != nil {
		source.Collectors = append(source.Collectors, c.notifier)
	}
	return source
}

// Handler serves the cluster's page and API.
func (c *Cluster) Handler() http.Handler {
	m, name, version := c.monitor, string(c.options.Config.ClusterName), c.options.Version
	return web.Routes{
		Cluster: name,
		Status:  c.Status,
		Check: func(ctx context.Context, q gate.Question) (gate.Result, error) {
			return gate.Gate{Question: q, KafkaCluster: name}.Run(ctx, m.Follow())
		},
		Alerts:  c.Alerts,
		History: m.History(),
		Control: c.control,
		Age:     c.Age,
		Page: page.New(page.Source{
			Cluster: name, Version: version, Assessment: c.assessment, Events: m.History().Events, Alerts: m.History().Alerts, Wiring: c.wiringStatus,
			Raised: c.Alerts, StateProblems: c.stateProblems, MSKProblem: c.mskProblem, Notifications: c.notifier.Status,
		}),
	}.Handler()
}

// Status is the body of /api/v1/status.
func (c *Cluster) Status() web.Status {
	return web.Status{
		Status:        report.Status{KafkaCluster: string(c.options.Config.ClusterName), Version: c.options.Version, Assessment: c.assessment()},
		StateProblems: c.stateProblems(), Wiring: c.wiringStatus(), MSKProblem: c.mskProblem(),
		Raised: report.RaisedBy(c.Alerts()), Notifications: c.notifier.Status(),
	}
}

// Age is how long ago the latest round ended.
func (c *Cluster) Age() time.Duration { return time.Since(c.monitor.Latest().Published) }

// Alerts returns what this instance raises now.
func (c *Cluster) Alerts() alert.Status { return c.monitor.Latest().Alerts() }

func (c *Cluster) assessment() *detector.Assessment { return c.monitor.Latest().Assessment }

func (c *Cluster) snapshot() *metrics.Snapshot {
	s := c.monitor.Latest()
	return &metrics.Snapshot{
		Assessment: s.Assessment, Alerts: s.Alerts(), Version: c.options.Version, GoVersion: runtime.Version(), Started: c.started, Wiring: c.wiringStatus(),
		Polls: s.Polls, PollFailures: s.PollFailures, WatchesMSK: c.options.Config.MSK.ClusterARN != "" || slices.ContainsFunc(c.options.Sources, isMSK), StateProblems: c.stateProblems(),
	}
}

func (c *Cluster) stateProblems() []store.Problem {
	return slices.Concat(c.monitor.Problems(), c.control.Problems())
}

func (c *Cluster) wiringStatus() *watch.Status {
	if c.wiring == nil {
		return nil
	}
	return c.wiring.Status()
}

// tickets are those for problems that the monitor does not know of.
func (c *Cluster) tickets() (tickets []alert.Alert) {
	if wiring := c.wiringStatus(); wiring != nil {
		for _, p := range wiring.Problems {
			tickets = append(tickets, alert.Alert{Name: alert.RollcallWiringBroken, Cause: string(p.Problem), Detail: p.Detail})
		}
	}
	if c.fleetTickets != nil {
		tickets = append(tickets, c.fleetTickets()...)
	}
	return append(tickets, c.notifier.Tickets()...)
}

func (c *Cluster) mskProblem() string {
	for _, source := range c.options.Sources {
		if watcher, ok := source.(interface{ Problem() string }); ok {
			return watcher.Problem()
		}
	}
	return ""
}

func isMSK(source monitor.Source) bool {
	_, ok := source.(*msk.Watcher)
	return ok
}
