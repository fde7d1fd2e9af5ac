package notify_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/alertmanager/template"

	"rollcall/internal/sim"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/notify/receivertest"
)

const (
	patience    = 3 * time.Minute
	promised    = 2 * time.Second
	hookToken   = "Hk7Qp2Zw9Xr4"
	pingToken   = "Pg5Vn8Ls3Dt6"
	underMinISR = "under_min_isr"
)

type fault = receivertest.Fault

// A stage is one of each receiver, on loopback.
type stage struct {
	pagerDuty          *receivertest.PagerDuty
	slack              *receivertest.Slack
	webhook, heartbeat *receivertest.Receiver
}

func newStage(t *testing.T) stage {
	Binary(t)
	s := stage{receivertest.NewPagerDuty(), receivertest.NewSlack(), receivertest.Any(), receivertest.Any()}
	for _, r := range s.receivers() {
		r.Listen(t)
	}
	t.Cleanup(func() {
		for _, m := range s.slack.Messages() {
			t.Logf("Slack:\n%s", m.Text)
		}
	})
	return s
}

func (s stage) receivers() []*receivertest.Receiver {
	return []*receivertest.Receiver{&s.pagerDuty.Receiver, &s.slack.Receiver, s.webhook, s.heartbeat}
}

func (s stage) setAll(t *testing.T, f fault) {
	for _, r := range s.receivers() {
		r.Set(t, f)
	}
}

func (s stage) settings() Settings {
	return Settings{
		"ROLLCALL_CLUSTER_NAME": "prod", "ROLLCALL_LABELS": "team=payments",
		"ROLLCALL_PAGERDUTY_KEY": receivertest.PagerDutyKey, "ROLLCALL_PAGERDUTY_URL": s.pagerDuty.URL,
		"ROLLCALL_SLACK_URL":     s.slack.URL + receivertest.SlackPath,
		"ROLLCALL_WEBHOOK_URL":   s.webhook.URL + "/hook?token=" + hookToken,
		"ROLLCALL_HEARTBEAT_URL": s.heartbeat.URL + "/" + pingToken, "ROLLCALL_HEARTBEAT_INTERVAL": "2s",
	}
}

// serve starts an instance with a state directory, and returns once it finds the cluster healthy.
func (s stage) serve(t *testing.T, brokers string) *Daemon {
	settings := s.settings()
	maps.Copy(settings, Settings{"ROLLCALL_BROKERS": brokers, "ROLLCALL_STATE_DIR": t.TempDir(), "ROLLCALL_LINGER": "15s", "ROLLCALL_LOG_LEVEL": "debug"})
	d := New(t, settings)
	d.ScrapeInterval = time.Second
	d.Eventually(t, d.Start(t), patience, Verdict("healthy"))
	t.Cleanup(func() { wantNoSecret(t, d.Log()) })
	return d
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	for _, secret := range []string{receivertest.PagerDutyKey, receivertest.SlackPath, hookToken, pingToken} {
		if strings.Contains(text, secret) {
			t.Errorf("%s is shown in:\n%s", secret, text)
		}
	}
}

// A cluster is three simulated brokers.
type cluster struct {
	*sim.Server
	brokers string
}

func simulate(t *testing.T) cluster {
	server, err := sim.Serve(sim.New(sim.Spec{Topics: sim.Topics(6)}), sim.Options{})
	testtool.Must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return cluster{server, strings.Join(server.Addrs(), ",")}
}

func (c cluster) each(act func(*sim.Cluster, int32), brokers ...int32) time.Time {
	c.Do(func(model *sim.Cluster) {
		for _, id := range brokers {
			act(model, id)
		}
	})
	return time.Now()
}

func await(t *testing.T, what string, got func() []string, holds func([]string) bool) {
	t.Helper()
	testtool.Await(t, patience, what, func() error {
		if now := got(); !holds(now) {
			return fmt.Errorf("there are %q", now)
		}
		return nil
	})
}

func awaitLine(t *testing.T, got func() []string, prefix string) {
	t.Helper()
	await(t, prefix, got, func(lines []string) bool { return count(lines, prefix) > 0 })
}

func count(lines []string, prefix string) int {
	return len(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return !strings.HasPrefix(line, prefix) }))
}

// awaitAllResolved also wants no reason to have opened two incidents.
func (s stage) awaitAllResolved(t *testing.T) {
	t.Helper()
	await(t, "every incident resolved", s.pagerDuty.States, func(states []string) bool {
		return len(states) > 0 && !slices.ContainsFunc(states, func(state string) bool { return strings.HasSuffix(state, " open") })
	})
	if states := s.pagerDuty.States(); len(slices.Compact(slices.Clone(states))) != len(states) {
		t.Errorf("PagerDuty has %q", states)
	}
}

// wantPrompt measures from the round in which any instance first gave the verdict.
func (s stage) wantPrompt(t *testing.T, instances ...*Daemon) {
	t.Helper()
	var verdicts []time.Time
	for _, d := range instances {
		var status struct {
			Event struct {
				IncidentStart time.Time `json:"incident_start"`
			}
		}
		_, body := d.Get(t, "/api/v1/status")
		testtool.Must(t, json.Unmarshal([]byte(body), &status))
		verdicts = append(verdicts, status.Event.IncidentStart)
	}
	delay := s.pagerDuty.Incidents()[0].Opened.Sub(slices.MinFunc(verdicts, time.Time.Compare))
	if t.Logf("PagerDuty had the page %v after the verdict", delay); delay < 0 || delay > promised {
		t.Errorf("want it within %v", promised)
	}
}

// A hook is Alertmanager's webhook.Message, whose own package would bring in all of Alertmanager.
type hook struct {
	template.Data
	Version         string `json:"version"`
	GroupKey        string `json:"groupKey"`
	TruncatedAlerts uint64 `json:"truncatedAlerts"`
}

func decodeHook(t *testing.T, body string) (h hook) {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.DisallowUnknownFields()
	testtool.Must(t, decoder.Decode(&h))
	return h
}

// hooks gives each webhook as "firing KafkaIncident".
func (s stage) hooks(t *testing.T) func() []string {
	return func() (all []string) {
		for _, call := range s.webhook.Accepted() {
			h := decodeHook(t, call.Body)
			all = append(all, h.Status+" "+h.GroupLabels["alertname"])
		}
		return all
	}
}
