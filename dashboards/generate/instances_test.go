package main

import (
	"fmt"
	"maps"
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

// declaring adds what an operator has declared, with six hours to go at the story's end.
func (s story) declaring(declarations ...detector.Declaration) story {
	for i := range declarations {
		d := &declarations[i]
		d.ID, d.Start, d.End = fmt.Sprint(i), s[0].At, s[len(s)-1].At.Add(6*time.Hour)
	}
	return s.with(func(o *detector.Observation) { o.Declarations = declarations })
}

// held is the story's last moment, to be served as the present.
func (s story) held() []*detector.Assessment { return s.judged()[len(s)-1:] }

// roundsPerScrape moves a story on by scrapes and not by the clock, so that a busy machine misses none of it.
const roundsPerScrape = 3

// serve is one daemon. It plays each cluster's assessments, and then stays at the last.
func serve(t *testing.T, labels map[string]string, clusters map[string][]*detector.Assessment) (addr string) {
	t.Helper()
	var fleet metrics.Fleet
	started := time.Now()
	for name, assessments := range clusters {
		var scrapes atomic.Int64
		var tracker alert.Tracker
		all := map[string]string{"kafka_cluster": name}
		maps.Copy(all, labels)
		fleet.Clusters = append(fleet.Clusters, metrics.NewCluster(metrics.Source{Labels: all, Latest: func() *metrics.Snapshot {
			a := asOfNow(*assessments[min(roundsPerScrape*int(scrapes.Add(1)), len(assessments))-1])
			return &metrics.Snapshot{Assessment: a, Alerts: tracker.Step(time.Now(), a, nil), Started: started, WatchesMSK: a.MSK != nil}
		}}))
	}
	server := httptest.NewServer(metrics.FleetHandler(func() metrics.Fleet { return fleet }))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

func asOfNow(a detector.Assessment) *detector.Assessment {
	shift := time.Since(a.At)
	a.At, a.LastSuccess = a.At.Add(shift), a.LastSuccess.Add(shift)
	a.Reasons, a.Brokers, a.Declarations = slices.Clone(a.Reasons), slices.Clone(a.Brokers), slices.Clone(a.Declarations)
	for i := range a.Reasons {
		a.Reasons[i].Since = a.Reasons[i].Since.Add(shift)
	}
	for i := range a.Brokers {
		a.Brokers[i].Since = a.Brokers[i].Since.Add(shift)
	}
	for i := range a.Declarations {
		a.Declarations[i].End = a.Declarations[i].End.Add(shift)
	}
	if e := a.Escalation; e != nil {
		a.Escalation = &detector.Escalation{Reason: e.Reason, At: e.At.Add(shift)}
	}
	return &a
}

// servePaging stands in for a daemon with pages that take minutes to come about: for blindness, and for an incident that has just ended.
func servePaging(t *testing.T) (addr string) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		for _, c := range []struct {
			name string
			up   int
			page alert.Name
		}{{"long.blind", 0, alert.RollcallBlind}, {"healthy.and.blind", 0, alert.RollcallBlind}, {"just.healed", 1, alert.KafkaIncident}} {
			_, _ = fmt.Fprintf(w, `rollcall_up{kafka_cluster=%q} %d
rollcall_alert{kafka_cluster=%[1]q,alert=%[3]q} 1
rollcall_last_step_timestamp_seconds{kafka_cluster=%[1]q} %[4]d
`, c.name, c.up, c.page, time.Now().Unix())
		}
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// serveExporters stands in for the JMX, node and lag exporters of one broker, and for a canary whose writes keep failing.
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
rollcall_canary_failures_total{broker="1",operation="write"} %[1]f
rollcall_canary_failures_total{broker="2",operation="write"} %[1]f
`, elapsed/2, elapsed*3/4)
	}))
	t.Cleanup(server.Close)
	return server.Listener.Addr().String()
}
