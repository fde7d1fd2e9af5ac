//go:build more

package notify_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/promtest"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

// One daemon is heard twice: through its own webhook, and through real Prometheus and Alertmanager with the shipped files.
func TestMoreBothPathsSendTheSameAlerts(t *testing.T) {
	t.Parallel()
	for name, story := range map[string]struct {
		harm   func(*sim.Cluster)
		alerts int
	}{
		"a restart":         {func(c *sim.Cluster) { c.Stop(1) }, 0},
		"a crash":           {func(c *sim.Cluster) { c.Kill(1) }, 1},
		"a failed disk":     {func(c *sim.Cluster) { c.FailLogDir(1) }, 1},
		"two stops at once": {func(c *sim.Cluster) { c.Stop(1); c.Stop(2) }, 3},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, c := newStage(t), simulate(t)
			d := s.serve(t, c.brokers)
			alertmanager := promtest.StartAlertmanager(t, promtest.Shipped(t, "alertmanager.yml"))
			prometheus := promtest.StartPrometheus(t, promtest.Options{
				RuleFiles: []string{promtest.Shipped(t, "rollcall.rules.yml")}, Alertmanager: alertmanager,
				Jobs: []promtest.Job{{Name: "rollcall", Groups: []promtest.Group{{Targets: []string{d.Addr}}}}},
			})
			prometheus.Await(t, patience, "count_over_time(rollcall_up[1m]) > 2")
			c.Do(story.harm)
			d.Eventually(t, time.Now(), patience, Not(Verdict("healthy")))
			time.Sleep(90 * time.Second) // for the confirm time, a scrape and a ticket's group_wait

			var direct, ruled []string
			for _, call := range s.webhook.Accepted() {
				h := decodeHook(t, call.Body)
				for _, a := range h.Alerts.Firing() {
					direct = append(direct, fmt.Sprint(h.Receiver, map[string]string(a.Labels), a.Annotations["action"], a.Annotations["runbook_url"]))
				}
			}
			testtool.Await(t, patience, "the same alerts from Alertmanager", func() error {
				ruled = nil
				for _, n := range alertmanager.Sent() {
					for _, a := range n.Alerts {
						ruled = append(ruled, fmt.Sprint(n.Receiver, map[string]string(a.Labels), a.Annotations["action"], a.Annotations["runbook_url"]))
					}
				}
				if !slices.Equal(distinct(direct), distinct(ruled)) {
					return fmt.Errorf("rollcall sent\n%q\nand Alertmanager\n%q", distinct(direct), distinct(ruled))
				}
				return nil
			})
			if len(distinct(direct)) != story.alerts {
				t.Errorf("want %d alerts, got %q", story.alerts, distinct(direct))
			}
		})
	}
}

func distinct(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }
