package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/metrics"
	"rollcall/internal/state/recording"
	"rollcall/internal/testkit/testtool"
)

// A story is what a daemon observed of real brokers.
type story []detector.Observation

func (*story) Part(recording.Part) error { return nil }

func (s *story) Round(r recording.Round) error {
	*s = append(*s, r.Observation)
	return nil
}

func recorded(t *testing.T, name string) (s story) {
	t.Helper()
	file, err := os.Open(filepath.Join(testtool.ModuleRoot(t), "detector", "testdata", "recordings", name+".jsonl.gz"))
	testtool.Must(t, err)
	defer file.Close()
	_, err = recording.Read(file, &s)
	testtool.Must(t, err)
	return s
}

func (s story) judged() []*detector.Assessment {
	d := detector.New(detector.DefaultConfig())
	var assessments []*detector.Assessment
	for i, o := range s {
		o.First = i == 0
		assessments = append(assessments, d.Step(o))
	}
	return assessments
}

// until cuts the story at the first round that meets the condition.
func (s story) until(t *testing.T, condition func(*detector.Assessment) bool) story {
	t.Helper()
	i := slices.IndexFunc(s.judged(), condition)
	if i < 0 {
		t.Fatal("the recording has no such moment")
	}
	return s[:i+1]
}

// with changes every observation, for what no real broker here can show.
func (s story) with(change func(*detector.Observation)) story {
	changed := slices.Clone(s)
	for i := range changed {
		change(&changed[i])
	}
	return changed
}

// hold serves the story's last moment as the present.
func (s story) hold(t *testing.T, cluster string) (addr string) {
	t.Helper()
	return serve(t, cluster, s.judged()[len(s)-1:])
}

// roundsPerScrape moves a story on by scrapes and not by the clock, so that a busy machine misses none of it.
const roundsPerScrape = 3

// serve plays the assessments, and then stays at the last.
func serve(t *testing.T, cluster string, assessments []*detector.Assessment) (addr string) {
	t.Helper()
	var scrapes atomic.Int64
	started := time.Now()
	var tracker alert.Tracker
	server := httptest.NewServer(metrics.Handler(metrics.Source{Labels: map[string]string{"kafka_cluster": cluster}, Latest: func() *metrics.Snapshot {
		a := assessments[min(roundsPerScrape*int(scrapes.Add(1)), len(assessments))-1]
		return &metrics.Snapshot{Assessment: asOfNow(*a), Alerts: tracker.Step(time.Now(), a, nil), Started: started, WatchesMSK: a.MSK != nil}
	}}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func asOfNow(a detector.Assessment) *detector.Assessment {
	shift := time.Since(a.At)
	a.At, a.LastSuccess, a.Reasons = a.At.Add(shift), a.LastSuccess.Add(shift), slices.Clone(a.Reasons)
	for i := range a.Reasons {
		a.Reasons[i].Since = a.Reasons[i].Since.Add(shift)
	}
	if e := a.Escalation; e != nil {
		a.Escalation = &detector.Escalation{Reason: e.Reason, At: e.At.Add(shift)}
	}
	return &a
}

// serveExporters stands in for the JMX, node and lag exporters of one broker.
func serveExporters(t *testing.T) (addr string) {
	t.Helper()
	started := time.Now()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		elapsed := time.Since(started).Seconds()
		_, _ = fmt.Fprintf(w, `process_cpu_seconds_total %f
node_cpu_seconds_total{cpu="0",mode="idle"} %f
kafka_server_replicamanager_leadercount 2
kafka_log_logmanager_remaininglogstorecover{dir="a"} 3
kafka_log_logmanager_remaininglogstorecover{dir="b"} 4
kafka_log_logmanager_remainingsegmentstorecover{dir="a"} 50
kafka_network_requestmetrics_throttletimems{request="Produce",quantile="0.99"} 12
kafka_consumergroup_lag{consumergroup="billing",topic="orders",partition="0"} 100
kafka_consumergroup_lag{consumergroup="billing",topic="orders",partition="1"} 200
`, elapsed/2, elapsed*3/4)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
