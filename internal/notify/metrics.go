package notify

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const outboxProblemName = "rollcall_outbox_problem"

type receiverMetric struct {
	name, help string
	kind       prometheus.ValueType
	value      func(ReceiverStatus) float64
}

func receiverMetrics() []receiverMetric {
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	return []receiverMetric{
		{"rollcall_receiver_failing", "1 while the latest try failed, or a notification that has failed still waits.", gauge,
			func(s ReceiverStatus) float64 { return oneIf(s.Failing) }},
		{"rollcall_receiver_latency_seconds", "How long the latest try took.", gauge,
			func(s ReceiverStatus) float64 { return float64(s.Latency) }},
		{"rollcall_receiver_last_success_timestamp_seconds", "When the receiver last accepted anything, or 0.", gauge,
			func(s ReceiverStatus) float64 { return timestamp(s.LastSuccess) }},
		{"rollcall_notifications_pending", "Notifications that have yet to be accepted.", gauge,
			func(s ReceiverStatus) float64 { return float64(s.Pending) }},
		{"rollcall_notification_attempts_total", "Tries at notifying the receiver.", counter,
			func(s ReceiverStatus) float64 { return float64(s.Attempts) }},
		{"rollcall_notification_failures_total", "Tries that failed or were refused.", counter,
			func(s ReceiverStatus) float64 { return float64(s.Failures) }},
		{"rollcall_notifications_dropped_total", "Notifications given up after a refusal, or folded into a later one in a full queue.", counter,
			func(s ReceiverStatus) float64 { return float64(s.Dropped) }},
	}
}

// MetricNames lists the notifier's metrics.
func MetricNames() []string {
	names := []string{outboxProblemName}
	for _, m := range receiverMetrics() {
		names = append(names, m.name)
	}
	return names
}

// Describe implements prometheus.Collector. Every series exists from the start.
func (n *Notifier) Describe(out chan<- *prometheus.Desc) { prometheus.DescribeByCollect(n, out) }

// Collect implements prometheus.Collector.
func (n *Notifier) Collect(out chan<- prometheus.Metric) {
	status := n.Status()
	for _, m := range receiverMetrics() {
		desc := prometheus.NewDesc(m.name, m.help, []string{"receiver"}, nil)
		for _, s := range status.Receivers {
			out <- prometheus.MustNewConstMetric(desc, m.kind, m.value(s), string(s.Receiver))
		}
	}
	desc := prometheus.NewDesc(outboxProblemName, "1 while the outbox in the state directory cannot be read or saved.", nil, nil)
	out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, oneIf(status.OutboxProblem != ""))
}

func oneIf(set bool) float64 {
	if set {
		return 1
	}
	return 0
}

func timestamp(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return float64(t.UnixMilli()) / 1000
}
