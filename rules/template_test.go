package rules_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
)

const page = `{
  "status": "firing",
  "commonLabels": {"alertname": "KafkaIncident", "kafka_cluster": "prod"},
  "commonAnnotations": {"dashboard_url": "http://grafana/d"},
  "alerts": [
    {"status": "firing", "labels": {"reason": "multiple_brokers_down"}, "annotations":
      {"summary": "Two are down.", "description": "Brokers: 1 (away, rack <!channel>).", "action": "Halt it.", "runbook_url": "r#one"}},
    {"status": "firing", "labels": {"reason": "under_min_isr"}, "annotations":
      {"summary": "Writes fail.", "description": "Brokers: 1 (away, rack <!channel>).", "action": "Start them.", "runbook_url": "r#two"}}
  ]
}`

const resolution = `{
  "status": "resolved",
  "commonLabels": {"alertname": "KafkaIncident", "kafka_cluster": "prod"},
  "alerts": [{"status": "resolved", "endsAt": "2026-03-14T03:15:00Z", "annotations": {"summary": "Writes fail."}}]
}`

func TestNotificationTemplates(t *testing.T) {
	for data, want := range map[string]string{
		page: `KafkaIncident on prod: multiple_brokers_down, under_min_isr
Two are down.
Brokers: 1 (away, rack ‹!channel›).
What to do: Halt it.
Runbook: r#one

Writes fail.
What to do: Start them.
Runbook: r#two

Dashboard: http://grafana/d`,
		resolution: "Resolved: KafkaIncident on prod\nOver at 03:15:00 UTC: Writes fail.\n",
	} {
		got := run(t, "amtool", "template", "render", "--template.glob=rollcall.tmpl", "--template.data="+write(t, data),
			"--template.text={{ template `rollcall.title` . }}\n{{ template `rollcall.text` . }}")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("-want +got:\n%s", diff)
		}
	}
}
