package metrics

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/notify"
	"rollcall/internal/state/store"
	"rollcall/internal/testkit/golden"
	"rollcall/internal/wiring"
	"rollcall/internal/wiring/watch"
)

func at(seconds int64) time.Time { return time.Unix(1_800_000_000+seconds, 0) }

// crowded has a distinct value for everything that can be exported. No real
// cluster is in all these states at once.
func crowded() *Snapshot {
	return &Snapshot{
		Version: "v1.2.3", GoVersion: "go1.26", Started: at(0), Polls: 900, PollFailures: 4, WatchesMSK: true,
		Alerts:        alert.Status{Seeing: true, Exported: []alert.Alert{{Name: alert.KafkaIncident, Cause: "partitions_offline"}, {Name: alert.KafkaFragileTopicDown}}},
		StateProblems: []store.Problem{{Kind: store.Locked}},
		Wiring:        &watch.Status{Problems: []wiring.Problem{{Problem: wiring.HarmHeld}}},
		Assessment: &detector.Assessment{
			At: at(900), Since: at(600), LastSuccess: at(898), LingerUntil: at(2400), Verdict: detector.Maintenance, Suppress: true,
			Escalation:      &detector.Escalation{Reason: detector.BrokerOverdue, At: at(1800)},
			Reasons:         []detector.Finding{{Reason: detector.CatchingUp, Since: at(700), Brokers: []detector.BrokerID{2}, Topics: []string{"orders"}}},
			Pending:         []detector.Finding{{Reason: detector.UnderMinISR}},
			IncidentReasons: []detector.Reason{detector.PartitionsOffline},
			Advisories:      []detector.Advice{{Advisory: detector.RollTooFast}},
			Evidence:        []detector.Evidence{{Kind: detector.EvidenceQuorum, Available: true}, {Kind: detector.EvidenceLogDirs}},
			MSK:             &detector.MSK{State: "MAINTENANCE", Operation: "SECURITY_PATCHING"},
			ClusterID:       "abc",
			Declarations: []detector.Declaration{
				{Kind: detector.DeclaredMaintenance, Brokers: []detector.BrokerID{2}, End: at(7000), Reason: `a "new" disk`},
				{Kind: detector.DeclaredMaintenance, Brokers: []detector.BrokerID{2, 3}, Rack: "az-b", End: at(6000), Reason: "power work"},
				{Kind: detector.SuppressOff, End: at(5000), Reason: "in doubt"},
			},
			Cluster: &detector.Cluster{
				Mode: detector.KRaft, Controller: 101, Voters: []detector.BrokerID{101, 102, 103}, VotersDown: []detector.BrokerID{103},
				BrokersListed: 1, BrokersExpected: 2, WritesSafe: true, Topics: 10, Partitions: 300, UnderReplicated: 30, AtMinISR: 29,
				UnderMinISR: 5, Offline: 6, Fragile: 7, FragileDown: 8, MinISRMargin: new(-1), MinISRAssumed: 9, HiddenTopics: 11,
				LeaderImbalance: 12, Reassigning: 13, Observers: detector.Observers{Assigned: 16, Available: 15, Promoted: 14, LagOffsets: 17},
				Harmed:        []detector.Harm{{Topic: "scratch", Offline: 6, Excuse: detector.ExcuseFragile}, {Topic: "orders", UnderMinISR: 5, Excuse: detector.NoExcuse}},
				FragileTopics: []string{"scratch"},
				Groups:        &detector.Groups{Stable: 31, Rebalancing: 32, Empty: 33}, CommitsFailing: []detector.BrokerID{2},
				Weaknesses: []detector.Weakness{{Kind: detector.SingleReplica, Topic: "scratch"}},
			},
			Brokers: []detector.Broker{
				{
					ID: 2, Host: "kafka-2", Port: 9092, Rack: "az-b", State: detector.StateCatchingUp, Since: at(700), Departure: detector.Orderly,
					Leaders: 18, Replicas: 300, MissingReplicas: 30, LagOffsets: new(int64(15000)), CatchupEstimate: 42, ProbeLatency: 0.002, SafeToRestart: true,
					CertificateExpires: at(86400),
					LogDirs:            []detector.LogDir{{TotalBytes: 100, UsableBytes: 60}, {TotalBytes: 100, UsableBytes: 25}, {Offline: true}},
				},
				{ID: 3, State: detector.StateAway, Since: at(0), Departure: detector.Unseen},
			},
			Event: &detector.Event{
				Kind: detector.EventRestart, Start: at(600), Brokers: []detector.EventBroker{{ID: 2, Restarts: 1, Away: 100, CatchingUp: 200}},
				Felt: detector.Felt{Canary: true, WithoutWrites: 34, WithoutReads: 35, WithoutCommits: 36, WorstLatency: 37}, GroupsRebalanced: 38,
			},
			Totals: detector.Totals{
				Restarts: 21, Crashes: 22, ControllerChanges: 23, ISRShrinks: 24, ISRExpands: 25,
				Events:     map[detector.EventKind]int{detector.EventCrash: 26},
				Reasons:    map[detector.Reason]int{detector.CatchingUp: 27},
				Advisories: map[detector.Advisory]int{detector.RollTooFast: 28},
			},
		},
	}
}

func blind() *Snapshot {
	return &Snapshot{Version: "v1.2.3", GoVersion: "go1.26", Started: at(0), Assessment: &detector.Assessment{
		At: at(1), Since: at(1), Verdict: detector.Unknown, Blind: &detector.Trouble{Cause: detector.CauseTLS},
		Reasons: []detector.Finding{{Reason: detector.NoData, Since: at(1)}},
	}}
}

func scrape(handler http.Handler) string {
	response := httptest.NewRecorder()
	handler.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	return response.Body.String()
}

func handlerOf(latest func() *Snapshot) http.Handler {
	return Handler(Source{Labels: map[string]string{"kafka_cluster": "prod"}, Latest: latest})
}

func serving(s *Snapshot) http.Handler { return handlerOf(func() *Snapshot { return s }) }

func ownLines(text string) []string {
	return slices.DeleteFunc(slices.Collect(strings.Lines(text)), func(line string) bool { return !strings.Contains(line, "rollcall_") })
}

func TestGoldenScrapes(t *testing.T) {
	for path, s := range map[string]*Snapshot{"testdata/crowded.prom": crowded(), "testdata/blind.prom": blind()} {
		golden.Match(t, path, strings.Join(ownLines(scrape(serving(s))), ""))
	}
}

func TestAScrapeKeepsNothingOfTheOnesBefore(t *testing.T) {
	fewer := crowded()
	fewer.Brokers, fewer.Cluster.Harmed = fewer.Brokers[1:], fewer.Cluster.Harmed[1:]
	var latest *Snapshot
	handler := handlerOf(func() *Snapshot { return latest })
	for i, s := range []*Snapshot{crowded(), blind(), fewer, crowded(), fewer} {
		latest = s
		want := ownLines(scrape(serving(s)))
		var scrapers sync.WaitGroup
		for range 3 {
			scrapers.Go(func() {
				if !slices.Equal(ownLines(scrape(handler)), want) {
					t.Errorf("scrape %d is not what a new handler gives", i)
				}
			})
		}
		scrapers.Wait()
	}
}

func TestAPanicInAReaderFailsOneScrapeAndNoOther(t *testing.T) {
	latest := &Snapshot{} // without an assessment
	handler := handlerOf(func() *Snapshot { return latest })
	func() {
		defer func() {
			if recover() == nil {
				t.Error("part of a scrape was served")
			}
		}()
		scrape(handler)
	}()
	latest = crowded()
	if got, want := ownLines(scrape(handler)), ownLines(scrape(serving(latest))); !slices.Equal(got, want) {
		t.Errorf("the next scrape is not what a new handler gives:\n%s", got)
	}
}

// A stalledScraper lets something happen before it takes what it is sent.
type stalledScraper struct {
	http.ResponseWriter
	meanwhile func()
}

func (s stalledScraper) Write(p []byte) (int, error) {
	s.meanwhile()
	return len(p), nil
}

func TestAStalledScraperHoldsUpNoOther(t *testing.T) {
	handler, other := serving(crowded()), ""
	handler.ServeHTTP(stalledScraper{httptest.NewRecorder(), func() { other = scrape(handler) }}, httptest.NewRequest(http.MethodGet, "/metrics", nil))
	if !strings.Contains(other, "rollcall_up") {
		t.Errorf("the other got %q", other)
	}
}

func TestScrapeIsCompleteLabelledAndLintFree(t *testing.T) {
	text := scrape(serving(crowded()))
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v, %v", problems, err)
	}
	for _, name := range append(Names(), "go_goroutines", "process_resident_memory_bytes") {
		optional := strings.HasPrefix(name, "rollcall_canary_") || strings.HasPrefix(name, "rollcall_config_") || slices.Contains(notify.MetricNames(), name)
		if present := strings.Contains(text, "\n"+name+"{"); present == optional {
			t.Errorf("%s is present: %t, with the canary and the receivers off", name, present)
		}
	}
	seen := map[string]bool{}
	for line := range strings.Lines(text) {
		if strings.HasPrefix(line, "#") {
			continue
		}
		series := line[:strings.LastIndex(line, " ")]
		if seen[series] || strings.Count(series, `kafka_cluster="prod"`) != 1 {
			t.Errorf("a duplicate, or not one kafka_cluster: %s", line)
		}
		seen[series] = true
	}
}

func TestInvalidUTF8BreaksNothing(t *testing.T) {
	s := crowded()
	s.ClusterID, s.Brokers[0].Host, s.Brokers[0].Rack = "\xff", "\xc3(", "a\n\"b"
	s.Cluster.FragileTopics = []string{"t\xfe", "t\xff"}
	text := scrape(serving(s))
	if _, err := promlint.New(strings.NewReader(text)).Lint(); err != nil {
		t.Errorf("the scrape does not parse: %v", err)
	}
	if got, want := len(ownLines(text)), len(ownLines(scrape(serving(crowded()))))+1; got != want {
		t.Errorf("%d lines, want %d", got, want)
	}
}

func TestADirectionCharacterIsSpeltOut(t *testing.T) {
	s := crowded()
	s.Brokers[0].Rack = "az\u202e-é"
	if text := scrape(serving(s)); !strings.Contains(text, `rack="\"az\\u202e-é\""`) {
		t.Error(text)
	}
}

func TestWhatNobodyMeasuredIsAbsent(t *testing.T) {
	s := crowded()
	s.Cluster.Groups, s.Event.GroupsRebalanced, s.Event.Felt = nil, 0, detector.Felt{WithoutCommits: 3}
	text := scrape(serving(s))
	for phrase, want := range map[string]bool{
		`operation="commit"} 3`: true, `operation="write"`: false, `operation="read"`: false, "worst_latency": false, "groups_rebalanced": false, "consumer_groups": false,
	} {
		if strings.Contains(text, phrase) != want {
			t.Errorf("%s is present: %t", phrase, !want)
		}
	}
}

func TestDocsListEveryMetric(t *testing.T) {
	for _, f := range new(File).families() {
		golden.Mentions(t, "../../docs/metrics.md", "`"+f.GetName()+"`")
	}
	for _, f := range families() {
		entry := "`" + f.name + "`"
		if labels := slices.Sorted(slices.Values(f.labels)); len(labels) > 0 {
			entry = "`" + f.name + "{" + strings.Join(labels, ",") + "}`"
		}
		golden.Mentions(t, "../../docs/metrics.md", entry)
	}
}

func BenchmarkScrape(b *testing.B) {
	for _, brokers := range []int{3, 30} {
		b.Run(fmt.Sprint(brokers, "_brokers"), func(b *testing.B) {
			s := crowded()
			s.Brokers = slices.Repeat(s.Brokers[:1], brokers)
			for i := range s.Brokers {
				s.Brokers[i].ID = detector.BrokerID(i)
			}
			handler, request := serving(s), httptest.NewRequest(http.MethodGet, "/metrics", nil)
			b.ReportAllocs()
			for b.Loop() {
				handler.ServeHTTP(&httptest.ResponseRecorder{}, request) // it keeps no body
			}
		})
	}
}

func TestAClusterThatPanicsIsLeftOutWholeAndAlone(t *testing.T) {
	var panicked any
	cluster := func(name string, s *Snapshot) *Cluster {
		return NewCluster(Source{Labels: map[string]string{"kafka_cluster": name}, Latest: func() *Snapshot { return s }, Panicked: func(value any) { panicked = value }})
	}
	of := func(clusters ...*Cluster) []string {
		return ownLines(scrape(FleetHandler(func() Fleet { return Fleet{Clusters: clusters} })))
	}
	a, b := cluster("a", crowded()), cluster("b", blind())
	if got, want := of(a, cluster("bad", &Snapshot{}), b), of(a, b); !slices.Equal(got, want) || panicked == nil {
		t.Errorf("after the panic %v:\n%s", panicked, got)
	}
}

func BenchmarkScrapeOfAFleet(b *testing.B) {
	var f Fleet
	for i := range 100 {
		s := crowded()
		f.Clusters = append(f.Clusters, NewCluster(Source{Labels: map[string]string{"kafka_cluster": fmt.Sprint(i)}, Latest: func() *Snapshot { return s }}))
	}
	handler, request := FleetHandler(func() Fleet { return f }), httptest.NewRequest(http.MethodGet, "/metrics", nil)
	b.ReportAllocs()
	for b.Loop() {
		handler.ServeHTTP(&httptest.ResponseRecorder{}, request)
	}
}
