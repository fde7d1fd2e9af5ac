package page_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"rollcall/detector"
	"rollcall/internal/notify"
	"rollcall/internal/state/history"
	"rollcall/internal/wiring"
	"rollcall/internal/wiring/watch"
)

func TestAlertsAreHeldOnlyOnAlertmanagersWord(t *testing.T) {
	s := newScene("orders", "")
	s.watch(2)
	s.Stop(2)
	s.watch(5)
	s.want(t, "/", http.StatusOK, "May be held", "ROLLCALL_ALERTMANAGER_URL")
	s.wiring = &watch.Status{}
	s.want(t, "/", http.StatusOK, "May be held", "Alertmanager has not answered")
	s.wiring.Held = []string{}
	s.want(t, "/", http.StatusOK, "May be held", "Alertmanager holds none now")
	s.wiring.Problems = []wiring.Problem{{Problem: wiring.NoiseNotHeld, Detail: "<i>URP would notify", Fix: "Add <u>"}}
	s.want(t, "/", http.StatusOK, "but the wiring has 1 problem", "&lt;i&gt;URP would notify", "Add &lt;u&gt;")

	s.wiring.Held = []string{"<b>"}
	s.alerts = &history.Alerts{Held: s.wiring.Held, Sent: []history.Sent{{Alert: "<s>", Receiver: "<q>"}}, Incomplete: true}
	s.want(t, "/", http.StatusOK, "Held back", "1 alert, while")
	for _, target := range []string{"/", "/?event=" + s.latest.Event.ID} {
		s.want(t, target, http.StatusOK, "&lt;b&gt;", "&lt;s&gt;", "&lt;q&gt;", "incomplete")
	}
}

func TestDeclarationsShowTheirReasonAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, now := newScene("orders", "az-a"), time.Now()
		declared := []detector.Declaration{
			{ID: "a", Kind: detector.DeclaredMaintenance, Brokers: []detector.BrokerID{2}, Start: now, End: now.Add(6 * time.Hour), Reason: "<i>disk swap"},
		}
		s.fill = func(o *detector.Observation) { o.Declarations = declared }
		s.pass(10)
		s.Stop(2)
		s.pass(1791)
		s.want(t, "/", http.StatusOK, "Maintenance of broker 2", "in 5h 30m", "&lt;i&gt;disk swap", "Nobody needs to wake up.", "In 5h 30m")

		declared = append(declared, detector.Declaration{ID: "b", Kind: detector.SuppressOff, Start: time.Now(), End: now.Add(48 * time.Hour), Reason: "audit"})
		s.pass(1)
		end := declared[1].End.Local().Format("2 Jan 15:04:05")
		s.want(t, "/", http.StatusOK, "Suppression is off", "audit", "suppression is switched off until "+end, "its alerts are let through")
		s.want(t, "/?event="+s.latest.Event.ID, http.StatusOK, "&lt;i&gt;disk swap", "audit")
	})
}

func TestEveryBlockerIsExplained(t *testing.T) {
	s := restarting("orders", "")
	for _, blocker := range detector.Blockers() {
		s.latest.Suppress, s.latest.Blockers = false, []detector.Blocker{blocker}
		if body := s.want(t, "/", http.StatusOK, "Let through"); strings.Contains(body, `"quiet">`+strings.ReplaceAll(string(blocker), "_", " ")+"<") {
			t.Errorf("%s has no words", blocker)
		}
		if blocker != detector.SwitchedOff {
			s.want(t, "/", http.StatusOK, "Suppression is blocked:", "<code>"+string(blocker))
		}
	}
}

func TestAFailingReceiverIsAWarning(t *testing.T) {
	s := newScene("orders", "")
	s.watch(5)
	s.notifications = &notify.Status{Receivers: []notify.ReceiverStatus{{Receiver: notify.Slack}, {Receiver: notify.PagerDuty, LastSuccess: time.Now()}}}
	s.want(t, "/", http.StatusOK, "Nothing to do.", "nothing sent yet", "accepting")
	s.notifications.Receivers[1].Failing, s.notifications.Receivers[1].LastError = true, "<u>400"
	s.want(t, "/", http.StatusOK, "rollcall needs attention", "1 warning", "&lt;u&gt;400", "<b>failing")
}
