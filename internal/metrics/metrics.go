// Package metrics exports an assessment to Prometheus.
//
// Every value is read afresh from one immutable snapshot at each scrape, so a
// scrape never waits for Kafka, and a figure that is not known is absent.
package metrics

import (
	"bytes"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/canary"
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
}

// Handler serves a cluster's metrics, and the process's own.
func Handler(source Source) http.Handler {
	return buffered(promhttp.HandlerForTransactional(newGatherer(source), promhttp.HandlerOpts{
		// Trouble with the process's own metrics must not take the verdict with it.
		ErrorHandling: promhttp.ContinueOnError,
		// A scrape is tens of kilobytes; compressing it would cost more than making it.
		DisableCompression: true,
	}))
}

// buffered sends a page in one write, where the server would make one for every 4 KiB.
// It also keeps a slow scraper from holding up the others.
func buffered(handler http.Handler) http.Handler {
	pages := sync.Pool{New: func() any { return new(bytes.Buffer) }}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		page := pages.Get().(*bytes.Buffer)
		defer pages.Put(page)
		handler.ServeHTTP(diverted{w, page}, r)
		w.Header().Set("Content-Length", strconv.Itoa(page.Len()))
		_, _ = page.WriteTo(w) // the scraper has gone
		page.Reset()
	})
}

type diverted struct {
	http.ResponseWriter
	page *bytes.Buffer
}

func (d diverted) Write(p []byte) (int, error) { return d.page.Write(p) }

// Names lists every metric of rollcall's own, in order.
func Names() []string {
	names := canary.MetricNames()
	for _, f := range families() {
		names = append(names, f.name)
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
