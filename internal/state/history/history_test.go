package history

import (
	"encoding/json"
	"flag"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"rollcall/detector"
)

var update = flag.Bool("update", false, "rewrite testdata")

func at(seconds int) time.Time { return time.Date(2026, 3, 14, 23, 58, seconds, 0, time.UTC) }

func event(cluster string, start, end int) *detector.Event {
	e := &detector.Event{ID: at(start).Format("20060102T150405Z"), ClusterID: cluster, Start: at(start)}
	if end > 0 {
		e.End = at(end)
	}
	return e
}

func wantEvents(t *testing.T, h *History, want ...*detector.Event) {
	t.Helper()
	if diff := cmp.Diff(want, h.Events()); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestTheLatestAreKeptNewestFirst(t *testing.T) {
	var h History
	for i := range MaxEvents + 5 {
		h.Observe(&detector.Assessment{Ended: event("a", i, i+1)})
	}
	h.Observe(&detector.Assessment{Event: event("a", 999, 0)})

	want := []*detector.Event{event("a", 999, 0)}
	for i := MaxEvents + 4; i >= 5; i-- {
		want = append(want, event("a", i, i+1))
	}
	wantEvents(t, &h, want...)
}

func TestAnEventLeftOpenIsClosedUnlessItGoesOn(t *testing.T) {
	var h History
	left := event("a", 10, 0)
	h.Restore([]*detector.Event{left})
	if e := h.Events()[0]; e.End.IsZero() || !strings.Contains(e.Timeline[0].Sentence, "did not see the event end") {
		t.Errorf("got %+v", e)
	}
	h.Observe(&detector.Assessment{Event: left})
	wantEvents(t, &h, event("a", 10, 0))
	h.Observe(&detector.Assessment{Ended: event("a", 10, 50)})
	h.Restore([]*detector.Event{left})
	wantEvents(t, &h, event("a", 10, 50))
}

func TestAnotherClustersEventsAreNotShown(t *testing.T) {
	var h History
	h.Restore([]*detector.Event{event("a", 1, 2), event("b", 3, 4)})
	h.Identify("a")
	h.Restore([]*detector.Event{event("b", 5, 6), event("a", 7, 8)})
	wantEvents(t, &h, event("a", 7, 8), event("a", 1, 2))
}

func incident() *detector.Event {
	crash := detector.Felt{Canary: true, WithoutWrites: 74.2, WithoutReads: 9.5, WithoutCommits: 75, WorstLatency: 75}
	return &detector.Event{
		ID: "20260314T235800Z", Kind: detector.EventIncident, ClusterID: "q1Sh-9_ISia_zwGINzRvyQ", Operation: "SECURITY_PATCHING",
		Start: at(0), Settled: at(400), End: at(1900), Worst: detector.Incident,
		Brokers: []detector.EventBroker{
			{ID: 0, Rack: "use1-az1", Restarts: 1, Away: 95.4, CatchingUp: 120, Felt: detector.Felt{Canary: true, WorstLatency: 0.412}},
			{ID: 2, Rack: "use1-az2", Restarts: 1, Crashes: 1, Away: 240, CatchingUp: 12, Felt: crash},
		},
		Felt: crash, GroupsRebalanced: 7,
		PeakUnderReplicated: 30, PeakUnderMinISR: 20, HarmedTopics: []string{"__consumer_offsets", "orders"},
		Reasons:    []detector.Reason{detector.BrokerRestarting, detector.UnderMinISR},
		Advisories: []detector.Advisory{detector.RollTooFast},
		Timeline: []detector.Entry{
			{At: at(0), Broker: new(detector.BrokerID(0)), State: detector.StateAway, Sentence: "Broker 0 is away."},
			{At: at(140), Advisory: detector.RollTooFast, Sentence: "Broker 2 left while broker 0 was catching up."},
			{At: at(150), Verdict: detector.Incident, Sentence: "20 partitions of __consumer_offsets and orders refuse writes."},
		},
		Omitted: 4,
	}
}

func TestMarkdown(t *testing.T) {
	const golden = "testdata/incident.md"
	got := Markdown("prod", incident())
	if *update {
		if err := os.WriteFile(golden, []byte(got), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(golden)
	if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
		t.Errorf("%v; -want +got:\n%s", err, diff)
	}
}

func TestTextFromTheClusterStaysText(t *testing.T) {
	const (
		odd  = "a|b\n# <i>`c`</i> ![d](https://e) www.f &amp; \\*\x1b\u202e."
		safe = "a\\|b \\# \\<i\\>\\`c\\`\\</i\\> !\\[d\\](https\\://e) www\\.f \\&amp; \\\\\\*  ."
	)
	e := incident()
	e.ClusterID, e.Operation, e.Brokers[0].Rack, e.HarmedTopics[0], e.Timeline[0].Sentence = odd, odd, odd, odd, odd
	if got := Markdown(odd, e); strings.Count(got, safe) != 7 {
		t.Errorf("want %s seven times in:\n%s", safe, got)
	}
}

func TestRoutes(t *testing.T) {
	var h History
	mux := http.NewServeMux()
	h.Register(mux, "prod")
	want := func(method, path string, status int, contentType, body string) {
		t.Helper()
		w := httptest.NewRecorder()
		mux.ServeHTTP(w, httptest.NewRequest(method, path, nil))
		if w.Code != status || !strings.HasPrefix(w.Header().Get("Content-Type"), contentType) || !strings.HasPrefix(w.Body.String(), body) {
			t.Errorf("%s %s: %d %v %s", method, path, w.Code, w.Header(), w.Body)
		}
	}
	want("GET", "/api/v1/events", 200, "application/json", `{"events":[]}`)

	e := incident()
	h.Observe(&detector.Assessment{Ended: e})
	encoded, _ := json.Marshal(e)
	want("GET", "/api/v1/events", 200, "application/json", `{"events":[`+string(encoded)+"]}")
	want("GET", "/api/v1/events/"+e.ID, 200, "application/json", string(encoded))
	want("GET", "/api/v1/events/"+e.ID+".md", 200, "text/markdown", Markdown("prod", e))
	want("GET", "/api/v1/events/other.md", 404, "application/json", `{"error":"no such event`)
	e.ClusterID = "a\u009b\u202e"
	want("GET", "/api/v1/events/"+e.ID, 200, "application/json", `{"id":"`+e.ID+`","kind":"incident","cluster_id":"a\u009b\u202e"`)
	want("POST", "/api/v1/events", 405, "", "")
}
