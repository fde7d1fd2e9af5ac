// Package rulers_test takes one daemon's roll and incidents through several rulers at once, and
// Alertmanager's shipped PagerDuty example, to a mock of PagerDuty.
package rulers_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/ruletest"
	"rollcall/internal/testkit/testtool"
	"rollcall/rules"
)

type labels = promtest.Labels

// A stack is a ruler, with an Alertmanager and a PagerDuty of its own.
type stack struct {
	name                  string
	ruler, alertmanagerIs string
	rules                 ruletest.File
	// deadWithin is how long a dead daemon may go on suppressing.
	deadWithin time.Duration

	alertmanager *promtest.Alertmanager
	mu           sync.Mutex
	events       []pagerDutyEvent
}

type pagerDutyEvent struct {
	Action  string `json:"event_action"`
	Key     string `json:"dedup_key"`
	Payload struct {
		Summary string
		Details struct{ Firing string } `json:"custom_details"`
	}
}

func (s *stack) start(t *testing.T, daemon string) {
	s.alertmanager = promtest.NewAlertmanager(t)
	s.alertmanager.Program = cmp.Or(s.alertmanagerIs, s.alertmanager.Program)
	s.alertmanager.Run(t, s.writeAlertmanagerConfig(t))
	stock, err := filepath.Abs("testdata/stock.rules.yml")
	testtool.Must(t, err)
	options := promtest.Options{
		Program: s.ruler, RuleFiles: []string{stock, s.rules.Write(t)}, Alertmanager: s.alertmanager,
		Jobs: []promtest.Job{{Name: "rollcall", Groups: []promtest.Group{{Targets: []string{daemon}, Labels: labels{"env": "prod"}}}}},
	}
	if s.ruler == "vmalert" {
		promtest.StartVMAlert(t, options)
		return
	}
	prometheus := promtest.StartPrometheus(t, options)
	t.Cleanup(func() { prometheus.WantSoundRules(t) })
}

var pagerDutyExample = regexp.MustCompile(`(?s)    # pagerduty_configs:.*?\n\n`)

// writeAlertmanagerConfig does to the shipped file what a user does: it uncomments the example, and says where the key is.
func (s *stack) writeAlertmanagerConfig(t *testing.T) string {
	pagerDuty := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var event pagerDutyEvent
		if err := json.NewDecoder(r.Body).Decode(&event); err != nil {
			t.Errorf("%s: %v", s.name, err)
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.events = append(s.events, event)
		w.WriteHeader(http.StatusAccepted)
	}))
	t.Cleanup(pagerDuty.Close)
	config := pagerDutyExample.ReplaceAllStringFunc(rules.Alertmanager, func(example string) string {
		return strings.NewReplacer("    # ", "    ", "routing_key_file: /etc/alertmanager/pagerduty-key", "routing_key: key\n        url: "+pagerDuty.URL).Replace(example)
	})
	config = strings.Replace(config, "  - name: default\n", "  - name: default\n    webhook_configs: [{url: '"+s.alertmanager.Webhook+"'}]\n", 1)
	dir := t.TempDir()
	testtool.Must(t, os.WriteFile(filepath.Join(dir, rules.TemplateFile), []byte(rules.Template), 0o600))
	testtool.Must(t, os.WriteFile(filepath.Join(dir, "alertmanager.yml"), []byte(config), 0o600))
	return filepath.Join(dir, "alertmanager.yml")
}

// has reports whether Alertmanager has the alert, uninhibited and with the labels of the target and the daemon.
func (s *stack) has(t *testing.T, name, reason string) bool {
	want := labels{"alertname": name, "reason": reason, "kafka_cluster": "orders", "env": "prod", "team": "payments"}
	return slices.ContainsFunc(s.alertmanager.Uninhibited(t), func(a promtest.Alert) bool { return a.Labels.Has(want) })
}

// pagerDuty gives the first event of that kind for each incident there.
func (s *stack) pagerDuty(action string) (events []pagerDutyEvent) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.events {
		if e.Action == action && !slices.ContainsFunc(events, func(earlier pagerDutyEvent) bool { return earlier.Key == e.Key }) {
			events = append(events, e)
		}
	}
	return events
}

type stacks []*stack

// await watches every stack at once, and logs how long after the cause each got there.
func (all stacks) await(t *testing.T, what string, cause time.Time, within func(*stack) time.Duration, holds func(*stack) bool) {
	t.Helper()
	waiting := slices.Clone(all)
	testtool.Await(t, 4*time.Minute, what, func() error {
		waiting = slices.DeleteFunc(waiting, func(s *stack) bool {
			if !holds(s) {
				return false
			}
			took := time.Since(cause)
			t.Logf("%-32s %s after %.1f s", s.name, what, took.Seconds())
			if within != nil && took > within(s) {
				t.Errorf("%s: %s after %v, want within %v", s.name, what, took, within(s))
			}
			return true
		})
		if len(waiting) > 0 {
			return fmt.Errorf("%s has %v", waiting[0].name, waiting[0].alertmanager.Uninhibited(t))
		}
		return nil
	})
}
