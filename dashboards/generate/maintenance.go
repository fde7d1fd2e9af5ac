package main

import (
	"fmt"

	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
	"github.com/grafana/grafana-foundation-sdk/go/units"

	"rollcall/detector"
)

const (
	perBroker           = "broker {{broker}}"
	declaredDescription = "Maintenance and `suppress off`, as operators have declared them. An instance that has not been told of maintenance pages as usual."
)

func maintenance() *boardBuilder {
	c := oneCluster()
	board := newBoard(maintenanceUID, "Kafka maintenance", "Is this a restart, or should someone wake up?").
		WithVariable(labelVariable("kafka_cluster", "Cluster", "rollcall_up")).
		WithVariable(exporterJobs()).
		Annotation(shading("Restarts", blue,
			c.where(1, c.series("rollcall_broker_departure", `departure="orderly"`)+" == 1", "broker"), "Broker {{broker}} restarts")).
		Annotation(shading("Crashes", orange,
			c.where(1, c.series("rollcall_broker_departure", `departure="crash"`)+" == 1", "broker"), "Broker {{broker}} crashed")).
		Annotation(shading("Incidents", red, c.inIncident(1), "Incident"))
	addAnswers(board, c)
	addParticulars(board, c)
	addTimelines(board, c)
	addCircumstances(board, c)
	addRecovery(board, c)
	addClients(board, c)
	addSafety(board, c)
	return board.WithRow(observersRow(c)).WithRow(exportersRow())
}

func addAnswers(board *boardBuilder, c scope) {
	board.
		WithPanel(tile("Verdict", "An incident if any instance says so. Otherwise, what the instances with the best view say.",
			otherwise(c.verdict(), constant(verdicts().code("not watched")))).
			Mappings(verdicts().mapping()).ColorMode(common.BigValueColorModeBackground).Span(5)).
		WithPanel(wordsTile("Roll", "The broker that a restart has down, how many are back from theirs, and the MSK operation behind it.",
			c.roll(), noRoll, blue, state{severalNotUp, severalNotUp, orange}).TextMode(common.BigValueTextModeValueAndName).Span(6)).
		WithPanel(tile("Writes", "Safe: every partition that can spare a replica takes acks=all writes, and depends on no silent broker.",
			otherwise(c.writes(), constant(writeStates().code("unknown")))).Mappings(writeStates().mapping())).
		WithPanel(tile("Pages in", "When rollcall will page if nothing changes.", otherwise(c.countdown(), constant(pageUnknown))).
			Unit(units.DurationSeconds).Decimals(0).Mappings(countdownMapping())).
		WithPanel(tile("Restart alerts", "They may be held while the instances agree to suppress. After a colon comes what blocks that. This needs rollcall's rules in Prometheus.",
			otherwise(c.suppression(), constant(suppressionStates().code("let through")))).
			Mappings(suppressionStates().mapping()).Span(5))
}

func addParticulars(board *boardBuilder, c scope) {
	blind := saying(c.where(noFigure, c.trusted(c.series("rollcall_blind")+" == 1"), "cause"), "$1", "cause")
	crashed := c.where(1, c.trusted(c.series("rollcall_broker_departure", `departure="crash"`)+" == 1"), "broker")
	notUp := brokerWords(since(c.notUp()))
	harmed := c.aggregate("max", c.series("rollcall_harmed_topic_partitions", `excuse=~"none|fragile"`), "topic", "harm", "excuse")
	age := append(duration(1), width(100))
	for _, l := range []list{
		{
			title: "Why", description: "The reasons for the verdict, and for how long each has held.", span: 17, height: 6, fits: 4,
			expr: saying(since("("+c.reasons()+")"), "$1", "reason") + " or " + blind, nothing: "nothing is wrong", states: reasonSentences(), figure: age,
		},
		{
			title: "Which broker", description: "Each broker that is not simply up, and for how long it has been in that state.", span: 7, height: 6, fits: 4,
			expr:    saying(notUp+" and on (broker) "+crashed, "$1, crashed", "text") + " or on (broker) " + notUp,
			nothing: "all are up", figure: age,
		},
		{
			title: "Harmed topics", description: "Topics with partitions that take no acks=all writes, the worst first.", span: 10, height: 6, fits: 3,
			expr: saying("sum by (kafka_cluster, topic) ("+harmed+")", "$1", "topic"), nothing: "none is harmed", color: red, names: true,
			headings: [2]string{"Topic", "Partitions"}, figure: []property{width(95)}, most: detector.MaxNamedTopics,
		},
		{
			title: "Clients felt", description: "What clients have met since the open event began. Writes and reads need ROLLCALL_CANARY_TOPIC.", span: 8, height: 6, fits: 4,
			expr: c.felt(), nothing: "no event is open", states: []state{{commitsFailing, commitsFailing, red}}, figure: append(duration(1), width(140)),
		},
		{
			title: "Advisories", description: "Risks that leave the verdict as it is.", span: 6, height: 6, fits: 3,
			expr: saying(c.where(noFigure, c.series("rollcall_advisory")+" == 1", "advisory"), "$1", "advisory"), nothing: "none", states: advisories(),
		},
		{
			title: "Declared", description: declaredDescription, span: 24, height: 5, fits: 2,
			expr: c.declarations(), nothing: "nothing is declared", evenBlind: true, headings: [2]string{"What", "Ends in"}, figure: append(duration(2), width(180)),
		},
	} {
		board.WithPanel(l.panel())
	}
}

func addCircumstances(board *boardBuilder, c scope) {
	blind := c.where(noFigure, c.series("rollcall_blind")+" == 1", "cause")
	refused := c.where(noFigure, c.series("rollcall_evidence_available")+" == 0", "evidence")
	msk := fmt.Sprintf(`label_join(topk(1, %s), "text", " ", "broker_type", "state", "operation")`,
		c.where(1, c.series("rollcall_msk_info"), "broker_type", "state", "operation"))
	const silentAPI = "API not answering"
	board.
		WithPanel(list{
			title: "Sight", description: "Why an instance is blind, and evidence that it is refused. `rollcall doctor` gives the fix.", span: 10, height: 4, fits: 2,
			expr:    saying(blind, "$1", "cause") + " or " + saying(refused, "$1", "evidence"),
			nothing: "full", evenBlind: true, states: append(blindness(), refusedEvidence()...),
		}.panel()).
		WithPanel(wordsTile("Amazon MSK", "The type of broker, the cluster's state and its open operation. This needs ROLLCALL_MSK_CLUSTER_ARN.",
			firstOf(msk, saying(c.where(1, c.series("rollcall_msk_up")+" == 0"), silentAPI, "")), "not in use", plain, state{silentAPI, silentAPI, orange}).Span(9)).
		WithPanel(tile("Instances watching", "How many instances of rollcall can see this cluster.",
			otherwise(c.aggregate("sum", c.series("rollcall_up")), constant(0))).
			Mappings(mapping(coded(0, "none", purple))).Span(5))
}

func addClients(board *boardBuilder, c scope) {
	failures := fmt.Sprintf("sum by (kafka_cluster, job, instance, operation) (rate(%s[$__rate_interval]))", c.series("rollcall_canary_failures_total"))
	board.
		WithPanel(graph("Time without service", "How long clients have gone without each operation in this event. Writes and reads need the canary.", units.DurationInHoursMinutesSeconds).
			NoValue("No event, or no canary").
			WithTarget(query("A", c.greatest("rollcall_event_unavailable_seconds", "operation"), "{{operation}}"))).
		WithPanel(graph("Canary failures", "The canary's tries that failed or timed out. A change of leader causes a few.", units.OpsPerSecond).
			NoValue("Needs ROLLCALL_CANARY_TOPIC").
			WithTarget(query("A", "max by (operation) ("+failures+")", "{{operation}}"))).
		WithPanel(counts("Consumer groups", "The groups that rollcall may describe. A restart should rebalance few of them.").
			WithTarget(query("A", c.greatest("rollcall_consumer_groups", "state"), "{{state}}")))
}

func addTimelines(board *boardBuilder, c scope) {
	// Stock rules often gain kafka_cluster only on their way to Alertmanager.
	firing := fmt.Sprintf(`group by (alertname) (%s or ALERTS{kafka_cluster="", alertstate="firing", alertname=~"(?i).*(kafka|replica|partition|isr).*"})`,
		c.series("ALERTS", `alertstate="firing"`, `alertname!~"KafkaRestartInProgress|KafkaBrokerRestarting"`))
	board.
		WithPanel(bands("Verdict over time", "A gap means that no instance was running.",
			verdicts().mapping(), c.verdict(), "verdict").Height(3)).
		WithPanel(bands("Restart alerts over time", "When they might be held, and what blocked that.",
			suppressionBands().mapping(), c.suppression(), "restart alerts").Height(3)).
		WithPanel(bands("Brokers", "A sound roll is a staircase: leaving, away, catching up, one broker at a time. A gap means that rollcall could not see.",
			brokerStates().mapping(), c.brokerState(), perBroker).Height(7)).
		WithPanel(bands("Alerts firing while suppression is on",
			"This cluster's alerts, and Kafka alerts that name no cluster. Alertmanager holds back only those that its inhibit rules name.",
			mapping(coded(1, "firing", orange)), firing+" and on () "+c.agreed(), "{{alertname}}").
			NoValue("None").Height(4))
}

func addRecovery(board *boardBuilder, c scope) {
	byBroker := func(metric string) string { return c.greatest(metric, "broker") }
	board.
		WithPanel(counts("Missing replicas", "Replicas outside their ISR, by the broker that holds them. Flat while it is away, then falling. Two at once is a roll that moved on too early.").
			WithTarget(query("A", byBroker("rollcall_broker_missing_replicas"), perBroker))).
		WithPanel(graph("Catch-up lag", "How many offsets each broker has yet to copy. It should fall steadily.", units.Short).
			WithTarget(query("A", byBroker("rollcall_broker_lag_offsets"), perBroker))).
		WithPanel(graph("Catch-up estimate", "The time left at the recent rate. There is none while the lag is not falling.", units.DurationInHoursMinutesSeconds).
			ShowPoints(common.VisibilityModeAuto).NoValue("No broker is catching up").
			WithTarget(query("A", byBroker("rollcall_broker_catchup_estimate_seconds"), perBroker))).
		WithPanel(counts("Leaders", "Partitions led by each broker. A restarted broker leads none until the next preferred election.").
			WithTarget(query("A", byBroker("rollcall_broker_leaders"), perBroker))).
		WithPanel(graph("Time away", "How long each broker has been down in this event.", units.DurationInHoursMinutesSeconds).NoValue("No event").
			WithTarget(query("A", byBroker("rollcall_event_broker_away_seconds"), perBroker))).
		WithPanel(graph("Disk free", "Each broker's fullest log directory.", units.PercentUnit).Max(1).
			WithTarget(query("A", c.least("rollcall_broker_disk_free_ratio", "broker"), perBroker)))
}

func addSafety(board *boardBuilder, c scope) {
	controller := inLabel("node", c.greatest("rollcall_controller_id")+" >= 0")
	board.
		WithPanel(counts("Margin above min ISR", "How many more replicas the worst partition can lose before acks=all writes fail. Below zero they are failing. Fragile partitions are left out.").
			AxisSoftMin(-1).AxisSoftMax(2).
			WithTarget(query("A", c.least("rollcall_min_isr_margin"), "margin"))).
		WithPanel(counts("Partitions", "Under-replicated partitions are normal in a restart. The other two kinds take no acks=all writes.").
			WithTarget(query("A", c.greatest("rollcall_under_replicated_partitions"), "under-replicated")).
			WithTarget(query("B", c.greatest("rollcall_under_min_isr_partitions"), "under min ISR")).
			WithTarget(query("C", c.greatest("rollcall_offline_partitions"), "offline"))).
		WithPanel(bands("Controller", "Which node is the active controller. A gap means that none is, or that rollcall cannot tell.",
			mapping(coded(1, "active", green)), controller, "node {{node}}").AxisWidth(80).Span(8).Height(8))
}

func observersRow(c scope) *dashboard.RowBuilder {
	return dashboard.NewRowBuilder("Confluent observers").Collapsed(true).
		WithPanel(counts("Observers", "Asynchronous replicas. A promoted one has joined its ISR, to stand in for a synchronous replica.").Span(12).
			WithTarget(query("A", c.greatest("rollcall_observers_assigned"), "assigned")).
			WithTarget(query("B", c.least("rollcall_observers_available"), "available")).
			WithTarget(query("C", c.greatest("rollcall_observers_promoted"), "promoted"))).
		WithPanel(graph("Observer lag", "How many offsets the observers are behind, in all.", units.Short).Span(12).
			WithTarget(query("A", c.greatest("rollcall_observer_lag_offsets"), "lag")))
}
