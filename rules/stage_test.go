package rules_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"

	"rollcall/internal/config"
	"rollcall/internal/daemon"
	"rollcall/internal/metrics"
	"rollcall/internal/monitor"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/monitortest"
	"rollcall/internal/testkit/ruletest"
	"rollcall/internal/testkit/testtool"
	"rollcall/rules"
)

// A story puts real daemons before a simulated cluster, on a fake clock. The rules are then evaluated over their scrapes.
type story struct {
	name string
	// scrape and evaluation default to 5 s.
	scrape, evaluation time.Duration
	spec               *sim.Spec
	options            func(*rules.Options)
	// released has the released rules give the same alerts.
	released bool
	// plainOnly spares the runs with added labels, in a variation of another story.
	plainOnly bool
	play      func(*stage)
}

func (s story) run(t *testing.T) {
	t.Parallel()
	timeline := &ruletest.Timeline{Interval: cmp.Or(s.scrape, 5*time.Second)}
	evaluation := cmp.Or(s.evaluation, 5*time.Second)
	monitortest.Run(t, *cmp.Or(s.spec, new(monitortest.Sound())), func(t *testing.T, c *monitortest.Cluster) {
		s.play(&stage{Cluster: c, Timeline: timeline, t: t, evaluation: evaluation})
	})
	options := rules.Shipped()
	if s.options != nil {
		s.options(&options)
	}
	text, err := rules.Generate(options)
	testtool.Must(t, err)
	file := ruletest.Parse(t, text)
	files := map[string]ruletest.File{"plain": file}
	if !s.plainOnly {
		files["enforced namespace"], files["ruler label"] = file.WithNamespace(), file.WithRulerLabel()
	}
	if s.released {
		files["released"] = ruletest.Parse(t, testtool.ReadFile(t, "testdata/released.rules.yml"))
	}
	for name, file := range files {
		t.Run(name, func(t *testing.T) { timeline.Check(t, file, evaluation) })
	}
}

type stage struct {
	*monitortest.Cluster
	*ruletest.Timeline
	t          *testing.T
	evaluation time.Duration
	instances  []*instance
}

type settings = map[string]string

type instance struct {
	// target is its target labels. unscraped has its scrapes fail.
	target    string
	unscraped bool
	settings  settings
	metrics   http.Handler
	stop      func()
}

// start adds a daemon, which by default calls the cluster prod.
func (st *stage) start(name string, more ...settings) *instance {
	in := &instance{target: fmt.Sprintf(`job="rollcall",instance=%q`, name), settings: settings{
		"ROLLCALL_BROKERS": strings.Join(st.Addrs(), ","), "ROLLCALL_CLUSTER_NAME": "prod", "ROLLCALL_LINGER": "1m",
	}}
	for _, m := range more {
		maps.Copy(in.settings, m)
	}
	st.instances = append(st.instances, in)
	st.revive(in)
	return in
}

func (st *stage) revive(in *instance) {
	cfg, err := config.Load(in.settings)
	testtool.Must(st.t, err)
	cluster, err := daemon.NewCluster(monitor.Options{Config: cfg, Dialer: st.Dialer()})
	testtool.Must(st.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan struct{})
	go func() { cluster.Run(ctx); close(ended) }()
	in.metrics, in.unscraped, in.stop = metrics.Handler(cluster.Metrics()), false, func() { cancel(); <-ended }
	st.t.Cleanup(in.stop)
}

// hang ends a daemon's loop, and leaves it answering scrapes.
func (in *instance) hang() { in.stop() }

func (in *instance) kill() { in.stop(); in.unscraped = true }

// wait lets time pass, and ends with a scrape.
func (st *stage) wait(length time.Duration) {
	for ; length > 0; length -= st.Interval {
		time.Sleep(st.Interval)
		st.scrape()
	}
}

func (st *stage) untilWhole() {
	for whole := false; !whole; st.Do(func(c *sim.Cluster) { whole = c.Whole() }) {
		st.wait(st.Interval)
	}
}

func (st *stage) scrape() {
	st.Next()
	for _, in := range st.instances {
		if !in.unscraped {
			st.Scrape(in.metrics, in.target)
		}
	}
}

func (st *stage) each(act func(*sim.Cluster, int32), brokers ...int32) {
	st.Do(func(c *sim.Cluster) {
		for _, id := range brokers {
			act(c, id)
		}
	})
}

// labelSets reads "KafkaIncident reason=under_min_isr". The cluster is prod, unless one is given.
func labelSets(alerts []string) (sets []string) {
	for _, alert := range alerts {
		pairs := strings.Fields("alertname=" + alert)
		if !strings.Contains(alert, "kafka_cluster=") {
			pairs = append(pairs, "kafka_cluster=prod")
		}
		pairs = slices.DeleteFunc(pairs, func(pair string) bool { return strings.HasSuffix(pair, "=") })
		sets = append(sets, strings.ReplaceAll(strings.Join(pairs, `",`), "=", `="`)+`"`)
	}
	return sets
}

const (
	// identify fails a want if an alert is doubled, or has a label that no story expects.
	identify = "count without (alertstate, severity, namespace, ruler_cluster) (%s)"
	forUs    = `ALERTS{alertstate="firing",severity!="none"}`
	sources  = `ALERTS{alertstate="firing",severity="none"}`
)

// firing wants exactly these pages and tickets now.
func (st *stage) firing(alerts ...string) {
	st.Want(fmt.Sprintf(identify, forUs), labelSets(alerts)...)
}

// inhibiting wants exactly these sources now.
func (st *stage) inhibiting(alerts ...string) {
	st.Want(fmt.Sprintf(identify, sources), labelSets(alerts)...)
}

// fired wants exactly these pages and tickets in the whole story.
func (st *stage) fired(alerts ...string) {
	st.Want(fmt.Sprintf(identify, "max_over_time("+forUs+"[2d])"), labelSets(alerts)...)
}

// throughout lets something happen, and wants the alert at every evaluation meanwhile.
func (st *stage) throughout(alert string, meanwhile func()) {
	began := st.Now()
	meanwhile()
	length := st.Now() - began
	st.Want(fmt.Sprintf(`group(count_over_time(ALERTS{alertstate="firing",%s}[%s]) == %d)`,
		labelSets([]string{alert})[0], model.Duration(length+time.Second), length/st.evaluation+1), "")
}

// announceRemoval has the instance named other say, for a few scrapes, that it has just dropped prod.
func (st *stage) announceRemoval() {
	at := fmt.Sprint(st.Now().Seconds())
	for range 4 {
		st.wait(5 * second)
		st.Add(`rollcall_config_cluster_removed_timestamp_seconds{removed="prod",kafka_cluster="other",job="rollcall",instance="other"}`, at)
	}
}
