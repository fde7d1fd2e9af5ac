package notify_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/internal/sim"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/notify/receivertest"
)

func TestAPageAndItsResolveOutliveAKill(t *testing.T) {
	t.Parallel()
	s, c := newStage(t), simulate(t)
	d := s.serve(t, c.brokers)
	s.slack.Set(t, fault{Dead: true})
	harm := c.each((*sim.Cluster).Stop, 1, 2)
	awaitLine(t, s.pagerDuty.States, underMinISR+" open")
	d.Eventually(t, harm, patience, Metric("rollcall_receiver_failing", "receiver", "slack").Is(1))
	_, status := d.Get(t, "/api/v1/status")
	if wantNoSecret(t, status); !strings.Contains(status, "connection refused") {
		t.Errorf("the status does not show the dead receiver:\n%s", status)
	}

	if _, page := d.Get(t, "/"); !strings.Contains(page, "Cannot notify slack: connection refused") {
		t.Error("the status page does not show the dead receiver")
	}

	d.Kill(t)
	c.each((*sim.Cluster).Start, 1, 2)
	s.slack.Set(t, fault{})
	d.Start(t)
	s.awaitAllResolved(t)
	awaitLine(t, s.slack.Headings, "🟢 Resolved: KafkaIncident on prod")
	awaitLine(t, s.hooks(t), "resolved KafkaIncident")
	if count(s.slack.Headings(), "🔴 Page: KafkaIncident on prod") == 0 || len(s.heartbeat.Accepted()) == 0 {
		t.Errorf("Slack has %q, and the heartbeat %d pings", s.slack.Headings(), len(s.heartbeat.Accepted()))
	}
	if details := s.pagerDuty.Incidents()[0].Details; details["team"] != "payments" {
		t.Errorf("the page has %v", details)
	}
	s.wantAsAlertmanagerWouldSend(t)
}

func TestTheCommand(t *testing.T) {
	t.Parallel()
	s := newStage(t)
	wantRun := func(settings Settings, args string, exitCode int, phrases ...string) {
		t.Helper()
		got := Run(t, settings, strings.Fields(args)...)
		wantNoSecret(t, got.String())
		for _, phrase := range phrases {
			if got.ExitCode != exitCode || !strings.Contains(got.String(), phrase) {
				t.Errorf("%s: want exit %d and %q, got %v", args, exitCode, phrase, got)
			}
		}
	}
	settings, keyFile := s.settings(), filepath.Join(t.TempDir(), "key")
	testtool.Must(t, os.WriteFile(keyFile, []byte(receivertest.PagerDutyKey+"\n"), 0o600))
	settings["ROLLCALL_PAGERDUTY_KEY"], settings["ROLLCALL_PAGERDUTY_KEY_FILE"] = "", keyFile

	wantRun(settings, "notify", 2, "needs --test")
	wantRun(nil, "notify --test", 2, "no receiver")
	wantRun(Settings{"ROLLCALL_BROKERS": testtool.Addr(t), "ROLLCALL_SLACK_URL": receivertest.SlackPath}, "serve", 2, "ROLLCALL_SLACK_URL: takes one URL")
	began := time.Now()
	wantRun(settings, "notify --test", 0, "pagerduty   ok", "slack       ok", "webhook     ok", "heartbeat   ok")
	if got := s.pagerDuty.Incidents(); len(got) != 1 || got[0].Opened.Before(began) || got[0].Resolved.IsZero() {
		t.Errorf("PagerDuty has %+v", got)
	}
	s.webhook.Set(t, fault{Dead: true})
	settings["ROLLCALL_SLACK_URL"] += "x"
	wantRun(settings, "notify --test", 1, "pagerduty   ok", "FAILED  it answered 404 Not Found: no_service", "FAILED  connection refused")
}
