//go:build more

package wiring_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"rollcall/internal/testkit/kafkatest"
	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
	"rollcall/rules"
)

// The team in testdata/shop has its own names, labels and routes, a group_interval of five minutes, and
// a second cluster, whose exporters are stand-ins.
func TestMoreATeamIsWiredOnRealKafka(t *testing.T) {
	const (
		topic, targets = "orders", 5
		match          = `--match=service_name="kafka-orders"`
		mistakes       = "page_misrouted source_notifies harm_held noise_not_held for_too_short group_interval_too_long "
		behind, gone   = "ReplicasBehind", "Broker (JMX) is gone"
	)
	t.Parallel()
	rollcalltest.Binary(t)
	kafka := kafkatest.Start(t, kafkatest.Options{JMXExporter: kafkatest.ReplicaMetrics})
	kafka.CreateTopic(t, kafkatest.Topic{Name: topic, Replicas: kafkatest.Spread(6, 1, 2, 3), MinISR: 2})
	daemon := serve(t, "orders", kafka.Bootstrap())
	s := newSite(t)
	for _, b := range kafka.Brokers {
		s.variables = append(s.variables, fmt.Sprint("$JMX", b.ID), b.JMXAddr())
	}
	s.copy(t, "testdata/shop")
	s.start(t, s.dir, targets)

	if asked := s.run(t, daemon, 2).Stderr; !strings.Contains(asked, `--match 'service_name="kafka-orders"'`) || !strings.Contains(asked, "kafka-billing") {
		t.Errorf("it does not list the two clusters: %s", asked)
	}
	s.check(t, daemon, mistakes+"rollcall_not_scraped rules_missing", match).wantHeld(t)

	// Someone adds rollcall by hand, with a slow job and a rule that fails, and does not fire while there is only one target.
	s.write(t, rules.PrometheusFile, strings.Replace(rules.Prometheus, "expr: kafka_cluster_reason:rollcall_incident_reason:open", "expr: up * on () up < 0", 1))
	s.write(t, "prometheus.yml", strings.Replace(testtool.ReadFile(t, s.path("prometheus.yml")), "rule_files:", "rule_files:\n    - "+rules.PrometheusFile, 1)+
		fmt.Sprintf("    - {job_name: rollcall, scrape_interval: 2m, static_configs: [{targets: [%q]}]}\n", daemon.Addr))
	s.start(t, s.dir, targets)
	testtool.Await(t, patience, "both mistakes to be named", func() error {
		if said := s.run(t, daemon, 1, match).Stdout; !strings.Contains(said, "[rules_unhealthy]") || !strings.Contains(said, "[rollcall_scraped_too_slowly]") {
			return fmt.Errorf("it said:\n%s", said)
		}
		return nil
	})

	s.start(t, s.fix(t, daemon, 0, match), targets)
	s.awaitRollcall(t, 1)
	s.check(t, daemon, "").wantHeld(t, behind, gone) // the inhibit rules now say which cluster it is

	billing := labels{"service_name": "kafka-billing"}
	ordersBehind := labels{"alertname": behind, "service_name": "kafka-orders"}
	writes, began := kafka.Produce(t, topic), time.Now()
	for _, id := range []int{1, 2, 3} {
		kafka.Broker(id).Stop(t)
		s.awaitInhibited(t, ordersBehind)
		s.exporters.trouble.Store(true)
		kafka.Broker(id).Start(t)
		kafka.WaitWhole(t)
	}

	// Broker 1 stops once more, for long enough to set off everything.
	kafka.Broker(1).Stop(t)
	firstGone := labels{"alertname": gone, "broker": "orders-1"}
	s.awaitInhibited(t, ordersBehind, firstGone)
	s.awaitSent(t, "streaming-pager", labels{"alertname": behind, "service_name": "kafka-billing"})
	s.awaitSent(t, "streaming-chat", labels{"alertname": gone, "broker": "billing-1"})
	// Its group is flushed while it is held, so only group_interval can bring it out.
	s.prometheus.Await(t, patience, `time() - ALERTS_FOR_STATE{broker="orders-1"} > 30`)
	writes.Stop()
	writes.WantNoFailure(t, began)
	s.wantUnsent(t, labels{"service_name": "kafka-orders"})
	if sent := s.alertmanager.Sent(); len(sent.Like(promtest.Filter{Labels: billing})) != len(sent) {
		t.Errorf("the roll notified:\n%v", sent)
	}

	// It is still away when another stops.
	harm := time.Now()
	kafka.Broker(2).Stop(t)
	kafka.WaitUntil(t, "partitions under min ISR", func(v kafkatest.View) bool { return v.ISRBelow(2) > 0 })
	for _, due := range []struct {
		receiver string
		alert    labels
	}{
		{"streaming-pager", labels{"alertname": rules.KafkaIncident}},
		{"streaming-chat", labels{"alertname": rules.KafkaIncident}},
		{"streaming-pager", labels{"alertname": "KafkaUnderReplicatedPartitions"}},
		{"streaming-pager", ordersBehind},
		{"streaming-chat", ordersBehind},
		{"streaming-chat", firstGone},
	} {
		after := s.awaitSent(t, due.receiver, due.alert).Sub(harm)
		if t.Logf("%v reached %s after %.0f s", due.alert, due.receiver, after.Seconds()); after > time.Minute {
			t.Errorf("%v took over a minute", due.alert)
		}
	}
	for _, stranger := range []string{"office", "platform-pager"} {
		if sent := s.alertmanager.Sent().Like(promtest.Filter{Receiver: stranger}); len(sent) > 0 {
			t.Errorf("%s was sent:\n%v", stranger, sent)
		}
	}
	s.prometheus.WantSoundRules(t)
}
