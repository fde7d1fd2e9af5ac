package notify

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"

	"rollcall/detector"
	"rollcall/internal/testkit/golden"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/notify/receivertest"
)

func payments(o *Options) { o.Labels = map[string]string{"team": "payments"} }

// The words are fixed here, so that the file changes only with a format.
func TestFormats(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i, v := w.build(payments), incident(minISR)
		page := i.subject.raise(v.alerts.Firing[0], Round{Assessment: &v.assessment})
		page.Summary, page.Description, page.Action = "Writes fail.", "Brokers: 1, 2.", "Start them."
		page.Runbook = "https://wiki.test/KafkaIncident.md#under_min_isr"
		resolved := page
		resolved.End = page.Start.Add(time.Minute)
		began := i.subject.rollStart(new(restarting().assessment))

		var all bytes.Buffer
		for _, s := range i.senders {
			for _, n := range []notice{{Alerts: []entry{page}}, {Alerts: []entry{resolved}}, {Roll: began}} {
				if n.Roll == nil || s.format.policy().rolls {
					r := s.format.request(n)
					fmt.Fprintf(&all, "\nPOST %s\n", r.url)
					testtool.Must(t, json.Indent(&all, r.body, "", "  "))
				}
			}
		}
		golden.Match(t, "testdata/requests.txt", all.String()+"\n")
	})
}

func TestNamesFromTheClusterStayTextAndFit(t *testing.T) {
	const name = "<!channel> <@U123> <https://a.test|b> *bold* `code` @here & :smile: ü"
	story(t, func(t *testing.T, w *world) {
		i := w.start(func(o *Options) { o.Cluster, o.Labels = name, map[string]string{"team": name} })
		v := incident(minISR)
		v.assessment.Event, v.assessment.Summary = restarting().assessment.Event, strings.Repeat(name+"<<<<", 10000)
		v.alerts.Firing[0].Detail = v.assessment.Summary
		i.see(v, time.Second)
		i.see(calm(), time.Second)
		for _, m := range w.slack.Messages() {
			if len(m.Live) > 0 || !strings.Contains(m.Text, name) || strings.ContainsRune(m.Text, utf8.RuneError) {
				t.Errorf("Slack acts on %q in %q", m.Live, m.Text)
			}
		}
		i.wantOfEach(t, func(s ReceiverStatus) bool { return s.Failures == 0 && (s.Receiver == Heartbeat || s.Attempts >= 2) })
	})
}

func TestNoLabelTakesThePlaceOfAPagesText(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.start(func(o *Options) { o.Labels = map[string]string{"action": "none", "team": "data"} }).see(incident(minISR), time.Second)
		details := w.pagerDuty.Incidents()[0].Details
		want(t, []string{details["action"], details["team"]}, detector.UnderMinISR.Action(), "data")
	})
}

func TestRunbooksAreLinked(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		w.start(func(o *Options) { o.Settings.RunbooksURL = "https://wiki.test/runbooks/" }).see(incident(minISR), time.Second)
		const link = "https://wiki.test/runbooks/KafkaIncident.md#under_min_isr"
		want(t, w.slack.Messages()[0].Live, "<"+link+"|Runbook>")
		want(t, []string{w.pagerDuty.Incidents()[0].Details["runbook_url"]}, link)
	})
}

func TestMetrics(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i := w.start()
		w.slack.Set(t, fault{Dead: true})
		w.webhook.Set(t, fault{Delay: 250 * time.Millisecond})
		v := incident(minISR)
		i.Observe(&v.assessment, v.alerts)
		time.Sleep(firstBackoff / 2)
		registry := prometheus.NewPedanticRegistry()
		registry.MustRegister(i)
		families, err := registry.Gather()
		testtool.Must(t, err)
		var text strings.Builder
		for _, family := range families {
			_, err := expfmt.MetricFamilyToText(&text, family)
			testtool.Must(t, err)
		}
		golden.Match(t, "testdata/metrics.txt", text.String())
		if problems, err := promlint.NewWithMetricFamilies(families).Lint(); err != nil || len(problems) > 0 {
			t.Error(problems, err)
		}
		if len(families) != len(MetricNames()) {
			t.Errorf("the names are %q", MetricNames())
		}
	})
}

func TestTestProvesEachReceiverAndLeavesNothingOpen(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		outcomes := func(i instance) (all []string) {
			for _, r := range i.Test(t.Context()) {
				all = append(all, fmt.Sprint(r.Receiver, " ", r.Err))
			}
			return all
		}
		w.slack.Set(t, fault{Status: 429, RetryAfter: "2"})
		time.AfterFunc(time.Second, func() { w.slack.Set(t, fault{}) })
		want(t, outcomes(w.build()), "pagerduty <nil>", "slack <nil>", "webhook <nil>", "heartbeat <nil>")
		want(t, w.pagerDuty.States(), "RollcallTest resolved")
		want(t, w.slack.Headings(), "🔴 Page: RollcallTest on prod", "🟢 Resolved: RollcallTest on prod")
		want(t, w.hooks(), "firing", "resolved")

		w.pagerDuty.Set(t, fault{Status: 503, Only: mentions("resolve")})
		w.webhook.Set(t, fault{Delay: time.Hour})
		want(t, outcomes(w.build(func(o *Options) { o.Settings.SlackURL += "x" })),
			"pagerduty the test page is still open, since its resolve failed: it answered 503 Service Unavailable",
			"slack it answered 404 Not Found: no_service", "webhook it did not answer in time", "heartbeat <nil>")
		if !slices.ContainsFunc(w.heartbeat.Accepted(), func(c receivertest.Call) bool { return c.Method == http.MethodGet && c.Path == "/ping" }) {
			t.Errorf("the heartbeat got %v", w.heartbeat.Calls())
		}
	})
}
