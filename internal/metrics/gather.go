package metrics

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"
)

// A gatherer makes rollcall's series without a registry, whose checking,
// hashing and sorting of each one would be most of a scrape's cost.
type gatherer struct {
	labels  []*dto.LabelPair
	latest  func() *Snapshot
	process *prometheus.Registry

	// mu is held until a scrape has been encoded, since the next reuses its series.
	mu       sync.Mutex
	families []gathered
}

// gathered is a family with its series of the latest scrape.
type gathered struct {
	family
	out dto.MetricFamily
	// series holds those of out, and any more that earlier scrapes had.
	series      []*dto.Metric
	labelValues [][]string
}

func newGatherer(source Source) *gatherer {
	all := families()
	slices.SortFunc(all, func(a, b family) int { return cmp.Compare(a.name, b.name) })
	g := &gatherer{latest: source.Latest, process: prometheus.NewRegistry(), families: make([]gathered, len(all))}
	for i := range all {
		f := &g.families[i]
		f.family, f.out.Name, f.out.Help, f.out.Type = all[i], &f.name, &f.help, &f.kind
	}
	for name, value := range source.Labels {
		g.labels = append(g.labels, label(name, value))
	}
	prometheus.WrapRegistererWith(source.Labels, g.process).
		MustRegister(append(source.Collectors, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))...)
	return g
}

func (g *gatherer) Gather() (all []*dto.MetricFamily, done func(), err error) {
	all, err = g.process.Gather()
	g.mu.Lock()
	defer func() {
		if done == nil { // a reader panicked, which fails this scrape whole and no other
			g.mu.Unlock()
		}
	}()
	snapshot := g.latest()
	for i := range g.families {
		if f := &g.families[i]; g.gather(f, snapshot) > 0 {
			all = append(all, &f.out)
		}
	}
	return all, g.mu.Unlock, err
}

// gather reads every value afresh, and returns how many there are.
func (g *gatherer) gather(f *gathered, snapshot *Snapshot) (n int) {
	f.read(snapshot, func(value float64, labelValues ...string) {
		if n == len(f.series) {
			f.series, f.labelValues = append(f.series, nil), append(f.labelValues, nil)
		}
		if f.series[n] == nil || !slices.Equal(f.labelValues[n], labelValues) {
			f.series[n], f.labelValues[n] = g.newSeries(&f.family, labelValues), slices.Clone(labelValues)
		}
		if m := f.series[n]; m.Counter != nil {
			*m.Counter.Value = value
		} else {
			*m.Gauge.Value = value
		}
		n++
	})
	f.out.Metric = f.series[:n]
	return n
}

func (g *gatherer) newSeries(f *family, labelValues []string) *dto.Metric {
	m := &dto.Metric{Label: slices.Clone(g.labels)}
	for i, name := range f.labels {
		if labelValues[i] != "" || !f.sparse {
			m.Label = append(m.Label, label(name, legible(labelValues[i])))
		}
	}
	slices.SortFunc(m.Label, func(a, b *dto.LabelPair) int { return cmp.Compare(*a.Name, *b.Name) })
	if f.kind == dto.MetricType_COUNTER {
		m.Counter = &dto.Counter{Value: new(float64)}
	} else {
		m.Gauge = &dto.Gauge{Value: new(float64)}
	}
	return m
}

func label(name, value string) *dto.LabelPair { return &dto.LabelPair{Name: &name, Value: &value} }

// legible quotes text from the cluster that would break a scrape, or hide or reorder
// the text of a page. Unlike replacing, that keeps two bad names apart.
func legible(value string) string {
	if !utf8.ValidString(value) || strings.ContainsFunc(value, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.Quote(value)
	}
	return value
}
