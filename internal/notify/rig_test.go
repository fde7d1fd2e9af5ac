package notify

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/notify/receivertest"
)

type fault = receivertest.Fault

// A world is the receivers, in memory and on synctest's clock.
type world struct {
	t                  *testing.T
	pagerDuty          *receivertest.PagerDuty
	slack              *receivertest.Slack
	webhook, heartbeat *receivertest.Receiver
}

func story(t *testing.T, play func(*testing.T, *world)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) { play(t, newWorld(t)) })
}

func newWorld(t *testing.T) *world {
	return &world{t, receivertest.NewPagerDuty(), receivertest.NewSlack(), receivertest.Any(), receivertest.Any()}
}

func (w *world) RoundTrip(r *http.Request) (*http.Response, error) {
	return map[string]http.RoundTripper{
		"events.pagerduty.com": w.pagerDuty, "slack.test": w.slack, "webhook.test": w.webhook, "heartbeat.test": w.heartbeat,
	}[r.URL.Host].RoundTrip(r)
}

func (w *world) setAll(f fault) {
	for _, r := range []*receivertest.Receiver{&w.pagerDuty.Receiver, &w.slack.Receiver, w.webhook, w.heartbeat} {
		r.Set(w.t, f)
	}
}

func everyReceiver() Options {
	s := DefaultSettings()
	s.PagerDutyKey, s.SlackURL = receivertest.PagerDutyKey, "https://slack.test"+receivertest.SlackPath
	s.WebhookURL, s.HeartbeatURL = "https://webhook.test/hook", "https://heartbeat.test/ping"
	return Options{Settings: s, Cluster: "prod", Version: "test"}
}

// An instance is a running notifier.
type instance struct {
	*Notifier
	stop func()
	log  *logBuffer
}

type logBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

func (w *world) build(changes ...func(*Options)) instance {
	o, log := everyReceiver(), &logBuffer{}
	o.Logger = zerolog.New(log)
	for _, change := range changes {
		change(&o)
	}
	n, err := New(o)
	testtool.Must(w.t, err)
	n.client.http.Transport = w
	return instance{Notifier: n, log: log}
}

func (w *world) start(changes ...func(*Options)) instance { return w.run(w.build(changes...)) }

func (w *world) run(i instance) instance {
	i.stop = i.Start(w.t.Context())
	w.t.Cleanup(i.stop)
	return i
}

func inDir(dir string) func(*Options) { return func(o *Options) { o.StateDir = dir } }

// A view is what an instance concludes.
type view struct {
	assessment detector.Assessment
	alerts     alert.Status
}

func calm() view {
	return view{
		detector.Assessment{Verdict: detector.Healthy, ClusterID: "id-1", Cluster: &detector.Cluster{Partitions: 6}},
		alert.Status{Seeing: true, AllClear: true},
	}
}

// unsure sees no trouble, and has not had time to look.
func unsure() view {
	v := calm()
	v.alerts.AllClear = false
	return v
}

func blind(firing ...alert.Alert) view {
	return view{detector.Assessment{Verdict: detector.Unknown, Blind: &detector.Trouble{}}, alert.Status{Firing: firing}}
}

func incident(reasons ...detector.Reason) view {
	v := unsure()
	v.assessment.Verdict = detector.Incident
	for _, reason := range reasons {
		v.assessment.Reasons = append(v.assessment.Reasons, detector.Finding{Reason: reason, Since: time.Now()})
		v = v.with(alert.KafkaIncident, string(reason))
	}
	return v
}

func (v view) with(name alert.Name, cause string) view {
	v.alerts.Firing = append(slices.Clip(v.alerts.Firing), alert.Alert{Name: name, Cause: cause, Since: time.Now()})
	return v
}

// see gives a round each second, and returns a second after the last.
func (i instance) see(v view, length time.Duration) {
	for end := time.Now().Add(length); time.Now().Before(end); time.Sleep(time.Second) {
		a := v.assessment
		a.At = time.Now()
		i.Observe(&a, v.alerts)
	}
	synctest.Wait()
}

func (i instance) receiver(name Receiver) ReceiverStatus {
	all := i.Status().Receivers
	return all[slices.IndexFunc(all, func(s ReceiverStatus) bool { return s.Receiver == name })]
}

func (i instance) wantOfEach(t *testing.T, holds func(ReceiverStatus) bool) {
	t.Helper()
	for _, s := range i.Status().Receivers {
		if !holds(s) {
			t.Errorf("got %+v", s)
		}
	}
}

// hooks gives each accepted webhook as its alerts, such as "firing under_min_isr, resolved no_controller".
func (w *world) hooks() (all []string) {
	for _, call := range w.webhook.Accepted() {
		var message webhookMessage
		testtool.Must(w.t, json.Unmarshal([]byte(call.Body), &message))
		var alerts []string
		for _, a := range message.Alerts {
			alerts = append(alerts, strings.TrimSpace(string(a.Status)+" "+a.Labels["reason"]+a.Labels["advisory"]))
		}
		all = append(all, strings.Join(alerts, ", "))
	}
	return all
}

func want(t *testing.T, got []string, wanted ...string) {
	t.Helper()
	if diff := cmp.Diff(wanted, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func mentions(text string) func(string) bool {
	return func(body string) bool { return strings.Contains(body, text) }
}
