package notify

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/notify/receivertest"
)

// asIfKilled copies a state directory as kill -9 would leave it.
func asIfKilled(t *testing.T, dir string) string {
	left := t.TempDir()
	testtool.Must(t, os.CopyFS(left, os.DirFS(dir)))
	return left
}

func TestAPageAndItsResolveOutliveTheProcess(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		dir := t.TempDir()
		w.setAll(fault{Dead: true})
		first := w.start(inDir(dir))
		first.see(incident(minISR), time.Second)
		dir = asIfKilled(t, dir)
		first.stop()

		w.setAll(fault{})
		second := w.start(inDir(dir))
		second.see(blind(), time.Minute)
		second.see(unsure(), 2*time.Minute)
		want(t, w.pagerDuty.States(), "under_min_isr open")
		w.setAll(fault{Dead: true})
		second.see(calm(), time.Second)
		dir = asIfKilled(t, dir)
		second.stop()

		w.setAll(fault{})
		third := w.start(inDir(dir))
		third.see(unsure(), time.Minute)
		want(t, w.pagerDuty.States(), "under_min_isr open")
		third.see(calm(), time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr resolved")
		want(t, w.hooks(), "firing under_min_isr", "resolved under_min_isr")
		want(t, w.slack.Headings(), pageHeading, resolvedHeading)
	})
}

func TestAPageIsOnDiskBeforeItIsSent(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		dir, saved := t.TempDir(), make(chan []byte, 1)
		w.pagerDuty.Set(t, fault{Only: func(string) bool {
			data, _ := os.ReadFile(filepath.Join(dir, "outbox.json"))
			saved <- data
			return false
		}})
		w.start(inDir(dir)).see(incident(minISR), time.Second)
		text := string(<-saved)
		if !strings.Contains(text, w.pagerDuty.Incidents()[0].Key) {
			t.Errorf("the outbox held %q", text)
		}
		for _, secret := range []string{receivertest.PagerDutyKey, receivertest.SlackPath, "webhook.test"} {
			if strings.Contains(text, secret) {
				t.Errorf("the outbox holds %s", secret)
			}
		}
	})
}

func TestARestartSaysNothingTwice(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		dir, v := t.TempDir(), incident(minISR)
		v.assessment.Event = restarting().assessment.Event
		for range 3 {
			i := w.start(inDir(dir))
			i.see(v, 5*time.Second)
			i.stop()
		}
		if n := len(w.slack.Messages()) + len(w.hooks()) + len(w.pagerDuty.Changes()); n != 4 {
			t.Errorf("Slack has %q, the webhook %q, and PagerDuty %q", w.slack.Headings(), w.hooks(), w.pagerDuty.Changes())
		}
		// Another instance may have resolved it meanwhile, and PagerDuty only logs the repeat.
		if got := w.pagerDuty.Incidents(); len(got) != 1 || got[0].Triggers != 3 {
			t.Errorf("PagerDuty has %+v", got)
		}
	})
}

func TestANewProcessResolvesATicketOnlyOnceItHasLooked(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		dir, voterDown := t.TempDir(), calm()
		voterDown.assessment.Advisories = []detector.Advice{{Advisory: detector.QuorumVoterDown}}
		first := w.start(inDir(dir))
		first.see(voterDown.with(alert.KafkaDegraded, crashed), time.Second)
		first.see(voterDown.with(alert.KafkaDegraded, crashed).with(alert.KafkaRiskyOperation, string(detector.QuorumVoterDown)), time.Second)
		first.stop()

		second, unsureOfIt := w.start(inDir(dir)), voterDown
		unsureOfIt.alerts.AllClear = false
		second.see(blind(), 2*time.Minute)
		second.see(unsureOfIt, 5*time.Second)
		want(t, w.hooks()[2:])
		second.see(voterDown, 2*time.Minute)
		want(t, w.hooks()[2:], "resolved broker_crashed")
		second.see(calm(), time.Second)
		want(t, w.hooks()[3:], "resolved quorum_voter_down")
	})
}

func TestASuccessorInheritsWithoutADirectory(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		first := w.start()
		first.see(unsure().with(alert.KafkaDegraded, crashed), time.Second)
		w.setAll(fault{Dead: true})
		first.see(incident(minISR).with(alert.KafkaDegraded, crashed), time.Second)
		first.stop()

		w.setAll(fault{})
		second := w.build()
		second.Inherit(first.Notifier)
		second = w.run(second)
		second.see(unsure(), 5*time.Second) // its tracker has yet to raise the ticket again
		want(t, w.hooks(), "firing broker_crashed", "firing under_min_isr")
		second.see(calm(), time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr resolved")
	})
}

func TestChangedSettingsLoseNoPage(t *testing.T) {
	for name, c := range map[string]struct {
		before    func(*Options)
		clusterID string
		want      string
	}{
		"a mended key":    {before: func(o *Options) { o.Settings.PagerDutyKey = "wrong" }, clusterID: "id-1", want: "under_min_isr resolved"},
		"a new name":      {before: func(o *Options) { o.Cluster = "kafka" }, clusterID: "id-1", want: "under_min_isr resolved"},
		"another cluster": {before: func(o *Options) { o.Cluster = "kafka" }, clusterID: "id-2", want: "under_min_isr open"},
	} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				dir, v := t.TempDir(), calm()
				first := w.start(inDir(dir), c.before)
				first.see(incident(minISR), time.Minute)
				first.stop()
				v.assessment.ClusterID = c.clusterID
				w.start(inDir(dir)).see(v, time.Second)
				want(t, w.pagerDuty.States(), c.want)
			})
		})
	}
}

func TestVersion1OpensWhole(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i := w.start(inDir(asIfKilled(t, "testdata/v1")))
		i.see(unsure(), time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr open")
		i.see(calm(), time.Second)
		want(t, w.pagerDuty.States(), "under_min_isr resolved")
		want(t, w.pagerDuty.Changes(), "Restart began on prod at 2000-01-01 00:00:00 UTC", "Restart on prod is no longer followed")
		want(t, w.hooks(), "firing under_min_isr", "resolved under_min_isr")
		if got := w.pagerDuty.Incidents()[0]; got.Details["team"] != "payments" || got.Details["action"] == "" || len(w.slack.Messages()) != 4 {
			t.Errorf("PagerDuty has %+v, and Slack %q", got, w.slack.Headings())
		}
		// Instances of different releases must agree on it.
		i.see(incident(minISR), time.Second)
		want(t, []string{w.pagerDuty.Incidents()[1].Key}, w.pagerDuty.Incidents()[0].Key)
	})
}

func TestAnUnusableOutboxIsLeftAsItIs(t *testing.T) {
	for content, problem := range map[string]string{
		`{"format":"rollcall-outbox","ver`:                                                "it is torn",
		`{"format":"rollcall-outbox","version":2,"receivers":[]}`:                         "format version 2",
		`{"format":"rollcall-outbox","version":1,"receivers":{"slack":{"pending":[{}]}}}`: "it is damaged",
	} {
		t.Run(problem, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				dir := t.TempDir()
				path := filepath.Join(dir, "outbox.json")
				testtool.Must(t, os.WriteFile(path, []byte(content), 0o600))
				first := w.start(inDir(dir))
				first.see(incident(minISR), time.Second)
				if got := first.Status().OutboxProblem; !strings.Contains(got, problem) || testtool.ReadFile(t, path) != content {
					t.Errorf("the problem is %q, and the file holds %s", got, testtool.ReadFile(t, path))
				}
				testtool.Must(t, os.Remove(path))
				first.see(incident(minISR), 61*time.Second)
				want(t, []string{first.Status().OutboxProblem}, "")
				first.stop()
				w.start(inDir(dir)).see(calm(), time.Second)
				want(t, w.pagerDuty.States(), "under_min_isr resolved")
			})
		})
	}
}

func TestADirectoryAtFaultDelaysNoPage(t *testing.T) {
	for name, spoil := range map[string]func(w *world, dir string) (mend func()){
		"not a directory": func(w *world, dir string) func() {
			testtool.Must(w.t, os.WriteFile(dir, nil, 0o600))
			return func() { testtool.Must(w.t, os.Remove(dir)) }
		},
		"another process holds": func(w *world, dir string) func() {
			other := w.start(inDir(dir))
			other.see(calm(), time.Second)
			return other.stop
		},
	} {
		t.Run(name, func(t *testing.T) {
			story(t, func(t *testing.T, w *world) {
				dir := filepath.Join(t.TempDir(), "state")
				mend := spoil(w, dir)
				i := w.start(inDir(dir))
				i.see(incident(minISR), time.Second)
				want(t, w.pagerDuty.States(), "under_min_isr open")
				if got := i.Status().OutboxProblem; !strings.Contains(got, name) {
					t.Errorf("the problem is %q", got)
				}
				mend()
				i.see(incident(minISR), 2*diskRetry)
				want(t, []string{i.Status().OutboxProblem}, "")
				w.start(inDir(asIfKilled(t, dir))).see(calm(), time.Second)
				want(t, w.pagerDuty.States(), "under_min_isr resolved")
			})
		})
	}
}

func TestAHungDiskDelaysAPageByUnderTwoSeconds(t *testing.T) {
	story(t, func(t *testing.T, w *world) {
		i, began := w.build(inDir(t.TempDir())), time.Now()
		go i.senders[0].run(t.Context(), t.Context()) // and the outbox's goroutine does nothing
		i.see(incident(minISR), 3*time.Second)
		if got := w.pagerDuty.Incidents(); len(got) != 1 || got[0].Opened.Sub(began) >= 2*time.Second {
			t.Errorf("PagerDuty has %+v", got)
		}
	})
}
