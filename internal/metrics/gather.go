package metrics

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
)

// A Cluster is a Source made ready for scrapes. It holds no series between them.
type Cluster struct {
	Source
	labels []*dto.LabelPair
	// labelTexts are those, as the text format has them.
	labelTexts [][]byte
	// registry is nil without Collectors.
	registry *prometheus.Registry
}

// NewCluster panics if the source's collectors clash.
func NewCluster(source Source) *Cluster {
	c := &Cluster{Source: source}
	for _, name := range slices.Sorted(maps.Keys(source.Labels)) {
		c.labels = append(c.labels, &dto.LabelPair{Name: &name, Value: new(source.Labels[name])})
		c.labelTexts = append(c.labelTexts, appendLabel(nil, name, source.Labels[name]))
	}
	if len(source.Collectors) > 0 {
		c.registry = prometheus.NewRegistry()
		prometheus.WrapRegistererWith(source.Labels, c.registry).MustRegister(source.Collectors...)
	}
	return c
}

type sortedFamily struct {
	family
	header string
	// order has the indexes of its labels, in order of name.
	order []int
}

var sortedFamilies = sync.OnceValue(func() (all []sortedFamily) {
	for _, f := range families() {
		sorted := sortedFamily{family: f, header: textHeader(&f)}
		for _, name := range slices.Sorted(slices.Values(f.labels)) {
			sorted.order = append(sorted.order, slices.Index(f.labels, name))
		}
		all = append(all, sorted)
	}
	slices.SortFunc(all, func(a, b sortedFamily) int { return cmp.Compare(a.name, b.name) })
	return all
})

var processRegistry = sync.OnceValue(func() *prometheus.Registry {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return registry
})

// An exposition makes rollcall's series without a registry, whose checking, hashing and
// sorting of each one would be most of a scrape's cost. It encodes one family at a time,
// and uses the same series for the next, so a fleet costs little more than its text.
type exposition struct {
	page   bytes.Buffer
	series []*series
	family []*dto.Metric

	encoder expfmt.Encoder
	isText  bool
	// wanted is empty for every family.
	wanted []string
	// reading is the cluster whose code is running, if any.
	reading *Cluster
}

type series struct {
	metric  dto.Metric
	gauge   dto.Gauge
	counter dto.Counter
	value   float64
	pairs   []dto.LabelPair
	values  []string
}

// write leaves out the whole of a cluster that panics: half of one might suppress, and not page.
func (e *exposition) write(f Fleet, format expfmt.Format) {
	for {
		e.page.Reset()
		e.encoder, e.isText = expfmt.NewEncoder(&e.page, format), format.FormatType() == expfmt.TypeTextPlain
		failed := e.try(f)
		if failed == nil {
			return
		}
		f.Clusters = slices.DeleteFunc(slices.Clone(f.Clusters), func(c *Cluster) bool { return c == failed })
	}
}

func (e *exposition) try(f Fleet) (failed *Cluster) {
	defer func() {
		if failed, e.reading = e.reading, nil; failed != nil && failed.Panicked != nil {
			failed.Panicked(recover())
		}
	}()
	for _, family := range registered(f) {
		e.encode(family)
	}
	snapshots := make([]*Snapshot, len(f.Clusters))
	for i, c := range f.Clusters {
		e.reading = c
		snapshots[i] = c.Latest()
	}
	all := sortedFamilies()
	for i := range all {
		family := &all[i]
		e.family = e.family[:0]
		emit := e.emitterOf(family)
		for k, c := range f.Clusters {
			e.reading = c
			family.read(snapshots[k], emit)
		}
		e.reading = nil
		e.encode(&dto.MetricFamily{Name: &family.name, Help: &family.help, Type: &family.kind, Metric: e.family})
	}
	return nil
}

// emitterOf writes text straight to the page, and gathers a family for the encoder otherwise.
func (e *exposition) emitterOf(f *sortedFamily) emitter {
	if !e.isText || !e.wants(f.name) {
		return func(value float64, labelValues ...string) { e.add(&f.family, value, labelValues) }
	}
	header := f.header
	return func(value float64, labelValues ...string) {
		e.page.Write(appendSeries(append(e.page.AvailableBuffer(), header...), f, e.reading, value, labelValues))
		header = ""
	}
}

func (e *exposition) wants(name string) bool {
	return len(e.wanted) == 0 || slices.Contains(e.wanted, name)
}

// registered gathers the families that come from registries. Trouble with one must not take the verdicts with it.
func registered(f Fleet) []*dto.MetricFamily {
	own, _ := processRegistry().Gather()
	if f.File != nil {
		own = append(own, f.File.families()...)
	}
	if f.Alone && len(f.Clusters) == 1 {
		for _, family := range own {
			for _, m := range family.Metric {
				m.Label = slices.SortedFunc(slices.Values(slices.Concat(m.Label, f.Clusters[0].labels)), byName)
			}
		}
	}
	shared := map[string]*dto.MetricFamily{}
	for _, c := range f.Clusters {
		if c.registry == nil {
			continue
		}
		gathered, _ := c.registry.Gather() // it recovers from a collector's panic
		for _, family := range gathered {
			if first := shared[family.GetName()]; first != nil {
				first.Metric = append(first.Metric, family.Metric...)
			} else {
				own, shared[family.GetName()] = append(own, family), family
			}
		}
	}
	return own
}

func (e *exposition) encode(family *dto.MetricFamily) {
	if len(family.Metric) > 0 && e.wants(family.GetName()) {
		_ = e.encoder.Encode(family) // a buffer takes all, and the families are sound
	}
}

func (e *exposition) add(f *family, value float64, labelValues []string) {
	if len(e.family) == len(e.series) {
		e.series = append(e.series, &series{})
	}
	s := e.series[len(e.family)]
	s.value, s.metric.Gauge, s.metric.Counter = value, nil, nil
	if f.kind == dto.MetricType_COUNTER {
		s.metric.Counter, s.counter.Value = &s.counter, &s.value
	} else {
		s.metric.Gauge, s.gauge.Value = &s.gauge, &s.value
	}
	if len(s.pairs) < len(f.labels) {
		s.pairs, s.values = make([]dto.LabelPair, len(f.labels)), make([]string, len(f.labels))
	}
	s.metric.Label = append(s.metric.Label[:0], e.reading.labels...)
	for i := range f.labels {
		if s.values[i] = legible(labelValues[i]); s.values[i] != "" || !f.sparse {
			s.pairs[i].Name, s.pairs[i].Value = &f.labels[i], &s.values[i]
			s.metric.Label = append(s.metric.Label, &s.pairs[i])
		}
	}
	slices.SortFunc(s.metric.Label, byName)
	e.family = append(e.family, &s.metric)
}

func byName(a, b *dto.LabelPair) int { return cmp.Compare(*a.Name, *b.Name) }

// legible quotes text from the cluster that would break a scrape, or hide or reorder
// the text of a page. Unlike replacing, that keeps two bad names apart.
func legible(value string) string {
	if !utf8.ValidString(value) || strings.ContainsFunc(value, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.Quote(value)
	}
	return value
}
