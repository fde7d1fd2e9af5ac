// Package metrics exports an assessment to Prometheus.
//
// Every value is read afresh from one immutable snapshot at each scrape, so a
// scrape never waits for Kafka, and a figure that is not known is absent.
package metrics

import (
	"maps"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/canary"
	"rollcall/internal/notify"
	"rollcall/internal/state/store"
	"rollcall/internal/wiring/watch"
)

// A Snapshot is what the daemon knows after one round. It is never modified.
type Snapshot struct {
	*detector.Assessment
	Alerts    alert.Status
	Version   string
	GoVersion string
	Started   time.Time
	// Wiring is nil unless it is checked.
	Wiring *watch.Status
	// Polls counts rounds, and PollFailures those in which Metadata was failing.
	Polls, PollFailures int
	// WatchesMSK is set when the MSK API is configured.
	WatchesMSK    bool
	StateProblems []store.Problem
}

// A Source is one cluster's part of a scrape.
type Source struct {
	// Labels go on each of its series.
	Labels map[string]string
	Latest func() *Snapshot
	// Collectors are the parts that have metrics of their own.
	Collectors []prometheus.Collector
	// Panicked is told of a panic in reading the cluster, which the scrape then leaves out.
	// If it is nil, the scrape fails whole.
	Panicked func(value any)
}

// A Fleet is all that one scrape holds.
type Fleet struct {
	Clusters []*Cluster
	// Alone gives the process's own metrics the labels of the one cluster.
	Alone bool
	// File is nil without a clusters file.
	File *File
}

// File is how the clusters file stands.
type File struct {
	Refused  bool
	Accepted time.Time
	// Discovers is set if it asks for clusters to be discovered.
	Discovers, DiscoveryFailing bool
	// Removed says when each cluster did that has lately left it, or ceased to be discovered.
	Removed map[string]time.Time
}

func (f *File) families() []*dto.MetricFamily {
	one := func(name, help string, value float64) *dto.MetricFamily {
		return &dto.MetricFamily{Name: &name, Help: &help, Type: dto.MetricType_GAUGE.Enum(), Metric: []*dto.Metric{{Gauge: &dto.Gauge{Value: &value}}}}
	}
	families := []*dto.MetricFamily{
		one("rollcall_config_last_reload_successful", "0 while the clusters file is refused, and an earlier one is in force.", oneIf(!f.Refused)),
		one("rollcall_config_last_reload_success_timestamp_seconds", "When the clusters file was last accepted.", unixSeconds(f.Accepted)),
	}
	if f.Discovers {
		families = append(families, one("rollcall_config_discovery_successful", "0 while clusters that are to be discovered may go unwatched.", oneIf(!f.DiscoveryFailing)))
	}
	if len(f.Removed) > 0 {
		removed := one("rollcall_config_cluster_removed_timestamp_seconds", "When a cluster was removed, so that the rules do not miss it.", 0)
		removed.Metric = nil
		for _, name := range slices.Sorted(maps.Keys(f.Removed)) {
			gauge := &dto.Gauge{Value: new(unixSeconds(f.Removed[name]))}
			// Not kafka_cluster, which would bring it back to every list of clusters.
			removed.Metric = append(removed.Metric, &dto.Metric{Gauge: gauge, Label: []*dto.LabelPair{{Name: new("removed"), Value: &name}}})
		}
		families = append(families, removed)
	}
	return families
}

// Handler serves a cluster's metrics, and the process's own.
func Handler(source Source) http.Handler {
	f := Fleet{Clusters: []*Cluster{NewCluster(source)}, Alone: true}
	return FleetHandler(func() Fleet { return f })
}

var expositions = sync.Pool{New: func() any { return new(exposition) }}

// FleetHandler serves the metrics of every cluster, and the process's own once.
// It does not compress, which would cost more than making the page.
func FleetHandler(latest func() Fleet) http.Handler {
	var lastLength atomic.Int64
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		e, format := expositions.Get().(*exposition), expfmt.NegotiateAccept(r.Header, expfmt.DefaultAcceptedFormats()...)
		defer expositions.Put(e)
		e.wanted = r.URL.Query()["name[]"]
		// The pool seldom outlasts a scrape interval, and a page that grew by doubling would take four times its size.
		e.page.Reset()
		if length := int(lastLength.Load()); e.page.Cap() < length {
			e.page.Grow(length + length/16)
		}
		e.write(latest(), format)
		lastLength.Store(int64(e.page.Len()))
		w.Header().Set("Vary", "Accept")
		w.Header().Set("Content-Type", string(format))
		w.Header().Set("Content-Length", strconv.Itoa(e.page.Len()))
		_, _ = e.page.WriteTo(w) // the scraper has gone
	})
}

// Names lists every metric of rollcall's own, in order.
func Names() []string {
	names := slices.Concat(canary.MetricNames(), notify.MetricNames())
	for _, f := range families() {
		names = append(names, f.name)
	}
	for _, f := range (&File{Discovers: true, Removed: map[string]time.Time{"": {}}}).families() {
		names = append(names, f.GetName())
	}
	slices.Sort(names)
	return names
}

// A family is a metric, and how to read its series from a snapshot.
type family struct {
	name, help string
	kind       dto.MetricType
	labels     []string
	read       reader
	// sparse leaves out the labels that are empty.
	sparse bool
}

type (
	reader  func(*Snapshot, emitter)
	emitter func(value float64, labelValues ...string)
)

func families() []family {
	return slices.Concat(
		daemonFamilies(), verdictFamilies(), alertFamilies(), declarationFamilies(), eventFamilies(), totalFamilies(),
		clusterFamilies(), topicFamilies(), brokerFamilies(), clientFamilies())
}

func gauge(name, help string, read reader, labels ...string) family {
	return family{name, help, dto.MetricType_GAUGE, labels, read, false}
}

func counter(name, help string, read reader, labels ...string) family {
	return family{name, help, dto.MetricType_COUNTER, labels, read, false}
}

func sparse(f family) family {
	f.sparse = true
	return f
}

// boolean reads one series that is 0 or 1.
func boolean(isSet func(*Snapshot) bool) reader {
	return func(s *Snapshot, emit emitter) { emit(oneIf(isSet(s))) }
}

// stateSet reads a series for every state, so that none is ever missing.
func stateSet[State ~string](states []State, holds func(*Snapshot, State) bool) reader {
	return func(s *Snapshot, emit emitter) {
		for _, state := range states {
			emit(oneIf(holds(s, state)), string(state))
		}
	}
}

// timestamp reads a time, which is absent while it is zero.
func timestamp(when func(*Snapshot) time.Time) reader {
	return func(s *Snapshot, emit emitter) {
		if t := when(s); !t.IsZero() {
			emit(unixSeconds(t))
		}
	}
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func unixSeconds(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}

func brokerLabel(id detector.BrokerID) string { return strconv.Itoa(int(id)) }
