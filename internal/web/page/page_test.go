package page_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/notify"
	"rollcall/internal/state/history"
	"rollcall/internal/testkit/observetest"
	"rollcall/internal/web/page"
	"rollcall/internal/wiring/watch"
)

// A scene is a cluster, a detector that watches it, and the page about them.
type scene struct {
	*observetest.Cluster
	name, rack string
	// fill, if set, adds evidence to each observation.
	fill func(*detector.Observation)

	alerts        *history.Alerts
	wiring        *watch.Status
	notifications *notify.Status

	detector *detector.Detector
	tracker  alert.Tracker
	// shift moves the cluster's calendar to the present.
	shift time.Duration

	mutex  sync.Mutex
	latest *detector.Assessment
	ended  []*detector.Event
	raised alert.Status
}

func newScene(name, rack string) *scene {
	config := detector.DefaultConfig()
	config.Linger = time.Minute
	return &scene{Cluster: observetest.New(name, 3, 2, 3), name: name, rack: rack, detector: detector.New(config)}
}

// watch takes a step for each second.
func (s *scene) watch(seconds int) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	for range seconds {
		o := s.Observe()
		if s.latest == nil {
			s.shift = time.Since(o.At)
		}
		o.At, o.Metadata = o.At.Add(s.shift), new(*o.Metadata)
		o.Metadata.Brokers = slices.Clone(o.Metadata.Brokers)
		for i := range o.Metadata.Brokers {
			o.Metadata.Brokers[i].Rack = s.rack
		}
		o.Evidence = []detector.Evidence{{Kind: detector.EvidenceLogDirs, Permission: "Describe on the cluster"}}
		if s.fill != nil {
			s.fill(&o)
		}
		if s.latest = s.detector.Step(o); s.latest.Ended != nil {
			s.ended = append(s.ended, s.latest.Ended)
		}
		s.raised = s.tracker.Step(o.At, s.latest, nil)
	}
}

func (s *scene) handler() http.Handler {
	return page.New(page.Source{
		Cluster: s.name, Version: "test",
		Alerts:        func(*detector.Event) *history.Alerts { return s.alerts },
		Wiring:        func() *watch.Status { return s.wiring },
		Notifications: func() *notify.Status { return s.notifications },
		Assessment: func() *detector.Assessment {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			return s.latest
		},
		Raised: func() alert.Status {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			return s.raised
		},
		Events: func() []*detector.Event {
			s.mutex.Lock()
			defer s.mutex.Unlock()
			return slices.Clone(s.ended)
		},
	})
}

// pass lets a test's fake clock keep up with the cluster's.
func (s *scene) pass(seconds int) {
	s.watch(seconds)
	time.Sleep(time.Until(s.latest.At))
}

func (s *scene) want(t *testing.T, target string, status int, texts ...string) string {
	t.Helper()
	response := httptest.NewRecorder()
	s.handler().ServeHTTP(response, httptest.NewRequest(http.MethodGet, target, nil))
	if response.Code != status {
		t.Fatalf("%s: status %d, want %d:\n%s", target, response.Code, status, response.Body)
	}
	for _, text := range texts {
		if !strings.Contains(response.Body.String(), text) {
			t.Fatalf("%s lacks %q:\n%s", target, text, response.Body)
		}
	}
	return response.Body.String()
}

func TestThePageTellsOfARollThatGoesWrong(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene("orders", "az-a")
		s.want(t, "/", http.StatusOK, "No verdict yet.")

		s.pass(10)
		s.want(t, "/", http.StatusOK, "Nothing to do.", "3 of 3 up", "with 1 replica to spare", "Grant <b>Describe on the cluster</b>")

		s.Stop(2)
		s.pass(61)
		s.want(t, "/", http.StatusOK, "Nobody needs to wake up.", "Broker 2 (az-a) is restarting", "In 19m 00s", "Broker 2 away", "May be held", "The canary was off")

		s.Stop(3)
		s.pass(2)
		s.want(t, "/", http.StatusOK, "Something may be wrong: confirming.", "Not yet confirmed:", "acks=all fails on 6 partitions")
		s.pass(10)
		s.want(t, "/", http.StatusOK, "Someone should wake up.", "Harmed topics", "topic-00001", "Let through", "restart no other broker")

		s.Start(2)
		s.Start(3)
		s.pass(120)
		s.want(t, "/", http.StatusOK, "Nothing to do.", "6 under min ISR", "?event="+s.ended[0].ID)
		s.want(t, "/?event="+s.ended[0].ID, http.StatusOK, "Step by step", "<code>under_min_isr</code>", "<code>roll_too_fast</code>")
		s.want(t, "/?event=other", http.StatusNotFound, "No such event")
	})
}

func TestAnOldAssessmentIsNotShownAsThePresent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newScene("orders", "")
		s.pass(10)
		time.Sleep(time.Minute)
		s.want(t, "/", http.StatusOK, "<title>Stuck", "no assessment for 1m 00s")
	})
}

func TestABlindDaemonSaysWhy(t *testing.T) {
	s := newScene("orders", "")
	o := s.Blind()
	o.At = time.Now()
	s.latest = s.detector.Step(o)
	s.want(t, "/", http.StatusOK, "rollcall cannot tell.", "<code>unreachable</code> refused", "has not seen the cluster since it started")
}

func TestTheChartClaimsNothingAboutTheTimeBeforeAColdStart(t *testing.T) {
	s := newScene("orders", "")
	s.Stop(2)
	s.watch(5)
	s.want(t, "/", http.StatusOK, "departure_unseen", `class="in-unknown"`)
}

// suffer has a write take four seconds, and broker 3 fail commits.
func suffer(o *detector.Observation) {
	write := detector.CanaryAttempt{Operation: detector.Write, Attempt: detector.Attempt{Broker: 2, Waited: 4 * time.Second}}
	o.Canary = &detector.Canary{Topic: "rollcall-canary", Attempts: []detector.CanaryAttempt{write}, Uncovered: []detector.BrokerID{1}}
	o.Coordinators = []detector.Attempt{{Broker: 3, Waited: 3 * time.Second, Pending: true, Error: "NOT_COORDINATOR"}}
	o.Groups, o.Rebalanced = &detector.Groups{Stable: 12, Rebalancing: 2, Empty: 1}, []uint32{1, 2}
	o.Dials = []detector.Dial{{Attempt: detector.Attempt{Broker: 1}, CertificateExpires: o.At.Add(48 * time.Hour)}}
}

func TestThePageTellsWhatClientsFelt(t *testing.T) {
	s := restarting("orders", "az-a")
	s.fill = suffer
	s.watch(1)
	felt := []string{"Restart of broker 2", `"Without writes">4s`, `"Without reads">0s`, `"Without commits">3s`, "2 consumer groups rebalanced."}
	s.want(t, "/?event="+s.latest.Event.ID, http.StatusOK, felt...)
	s.want(t, "/", http.StatusOK, append(felt, "cannot commit offsets at broker 3.", "does not cover broker 1:", "Something may be wrong",
		"12 stable, 2 rebalancing", "Certificates valid until", "<code>certificate_expiring</code>")...)
}

func TestControlAndDirectionCharactersAreSpeltOut(t *testing.T) {
	const odd = "a\x1b\u009b\u202e\u2066é"
	s := restarting(odd, odd)
	for _, target := range []string{"/", "/?event=" + s.latest.Event.ID} {
		if body := s.want(t, target, http.StatusOK, `a\x1b\u009b\u202e\u2066é`); strings.ContainsAny(body, "\x1b\u009b\u202e\u2066") {
			t.Errorf("%s: %q", target, body)
		}
	}
}

func TestOnlyAnIdNamesABroker(t *testing.T) {
	s := restarting("orders", "")
	s.want(t, "/?broker=2", http.StatusOK, "Broker 2 is safe to restart")
	s.want(t, "/?broker=9", http.StatusOK, "Cannot tell", "Broker 9 is not listed")
	for _, id := range []string{"", "-1", "two", "4294967298"} {
		s.want(t, "/?broker="+id, http.StatusNotFound, "No such broker")
	}
}
