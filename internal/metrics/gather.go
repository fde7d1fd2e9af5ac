package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"
)

// A gatherer makes rollcall's series without a registry, whose checking,
// hashing and sorting of each one would be most of a scrape's cost.
type gatherer struct {
	cluster  *dto.LabelPair
	latest   func() *Snapshot
	families []family
	process  *prometheus.Registry
}

func newGatherer(clusterName string, latest func() *Snapshot) *gatherer {
	g := &gatherer{cluster: label{"kafka_cluster", clusterName}.pair(), latest: latest, families: families(), process: prometheus.NewRegistry()}
	slices.SortFunc(g.families, func(a, b family) int { return cmp.Compare(a.name, b.name) })
	g.process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return g
}

func (g *gatherer) Gather() ([]*dto.MetricFamily, error) {
	gathered, err := g.process.Gather()
	for _, f := range gathered {
		for _, m := range f.Metric {
			m.Label = g.withCluster(slices.Clone(m.Label)) // the collectors share theirs between scrapes
		}
	}
	snapshot, pairs := g.latest(), map[label]*dto.LabelPair{}
	for i := range g.families {
		if f := g.gather(&g.families[i], snapshot, pairs); len(f.Metric) > 0 {
			gathered = append(gathered, f)
		}
	}
	return gathered, err
}

func (g *gatherer) gather(f *family, snapshot *Snapshot, pairs map[label]*dto.LabelPair) *dto.MetricFamily {
	out := &dto.MetricFamily{Name: &f.name, Help: &f.help, Type: &f.kind}
	f.read(snapshot, func(value float64, labelValues ...string) {
		labels := make([]*dto.LabelPair, len(f.labels), len(f.labels)+1)
		for i, name := range f.labels {
			l := label{name, labelValues[i]}
			if labels[i] = pairs[l]; labels[i] == nil {
				labels[i] = l.pair()
				pairs[l] = labels[i]
			}
		}
		m := &dto.Metric{Label: g.withCluster(labels)}
		if f.kind == dto.MetricType_COUNTER {
			m.Counter = &dto.Counter{Value: &value}
		} else {
			m.Gauge = &dto.Gauge{Value: &value}
		}
		out.Metric = append(out.Metric, m)
	})
	return out
}

func (g *gatherer) withCluster(labels []*dto.LabelPair) []*dto.LabelPair {
	labels = append(labels, g.cluster)
	slices.SortFunc(labels, func(a, b *dto.LabelPair) int { return cmp.Compare(*a.Name, *b.Name) })
	return labels
}

type label struct{ name, value string }

func (l label) pair() *dto.LabelPair {
	if !utf8.ValidString(l.value) {
		l.value = strconv.Quote(l.value) // unlike replacing, this keeps two bad names apart
	}
	return &dto.LabelPair{Name: &l.name, Value: &l.value}
}
