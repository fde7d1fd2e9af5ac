package main

import (
	"fmt"
	"strings"

	"rollcall/detector"
	"rollcall/internal/alert"
)

const (
	severalNotUp   = "Several brokers not up"
	noRoll         = "no roll"
	commitsFailing = "commits are failing now"
)

// verdict is an incident if any instance says so, as that one pages; else what the trusted ones say.
func (s scope) verdict() string {
	return firstOf(s.inIncident(verdicts().code("incident")), s.aggregate("max", s.trusted(s.coded("rollcall_verdict", "verdict", verdicts()))))
}

func (s scope) inIncident(code int) string {
	return s.where(code, s.series("rollcall_verdict", `verdict="incident"`)+" == 1")
}

func (s scope) brokerState() string {
	return s.aggregate("max", s.trusted(s.coded("rollcall_broker_state", "state", brokerStates())), "broker")
}

func (s scope) fragileDown(code int) string {
	return s.where(code, s.series("rollcall_fragile_down_partitions")+" > 0")
}

func (s scope) writes() string {
	return firstOf(
		s.where(writeStates().code("not safe"), s.judging(s.series("rollcall_writes_safe")+" == 0")),
		s.fragileDown(writeStates().code("fragile topics down")),
		s.where(writeStates().code("safe"), s.judging(s.series("rollcall_writes_safe")+" == 1")),
	)
}

func (s scope) raising(code int, name alert.Name) string {
	return s.where(code, s.series("rollcall_alert", fmt.Sprintf("alert=%q", name))+" == 1")
}

// countdown is the seconds until the first instance pages, or one of the negative codes. Blindness pages only if no instance sees.
func (s scope) countdown() string {
	return firstOf(
		s.inIncident(pagingNow),
		s.fragileDown(pagingNow),
		s.raising(pagingNow, alert.KafkaIncident),
		s.raising(pagingNow, alert.KafkaFragileTopicDown),
		until(s.aggregate("min", s.trusted(s.series("rollcall_escalation_timestamp_seconds")))),
		s.whileSeeing(noPageDue),
		s.raising(pagingNow, alert.RollcallBlind),
	)
}

// agreed reads the recording rule, since that is what holds alerts back.
func (s scope) agreed() string {
	return fmt.Sprintf("group by (kafka_cluster) (%s)", s.series("kafka_cluster:rollcall_suppress:agreed"))
}

// suppression is a code of suppressionStates, for a cluster that is watched.
func (s scope) suppression() string {
	states := suppressionStates()
	return firstOf(
		fmt.Sprintf("%d * %s", states.code("may be held"), s.agreed()),
		s.aggregate("max", s.coded("rollcall_suppression_blocked", "cause", states)),
		s.whileRunning(states.code("let through")),
	)
}

// reasonsFor selects when each reason that leads to a verdict began.
func (s scope) reasonsFor(verdict detector.Verdict) string {
	var names []string
	for _, reason := range detector.Reasons() {
		if reason.Verdict() == verdict {
			names = append(names, string(reason))
		}
	}
	return s.series("rollcall_reason_since_timestamp_seconds", fmt.Sprintf("reason=~%q", strings.Join(names, "|")))
}

// reasons has when each reason for the verdict began. In an incident, milder ones are left out.
func (s scope) reasons() string {
	return firstOf(
		s.aggregate("min", s.reasonsFor(detector.Incident), "reason"),
		s.aggregate("min", s.trusted(s.series("rollcall_reason_since_timestamp_seconds")), "reason"),
	)
}

// notUp has when each such broker entered its state. Where instances differ, the latest news counts.
func (s scope) notUp() string {
	entered := fmt.Sprintf("(%s == 1) * ignoring (state) group_left () %s",
		s.series("rollcall_broker_state", `state!="up"`), s.series("rollcall_broker_state_since_timestamp_seconds"))
	return fmt.Sprintf("topk by (kafka_cluster, broker) (1, %s)", s.aggregate("min", s.trusted(entered), "broker", "state"))
}

// brokerWords reads "Broker 2 catching up".
func brokerWords(expr string) string {
	spaced := fmt.Sprintf(`label_replace(%s, "state", "$1 $2", "state", "(.*)_(.*)")`, expr)
	return saying(joined(spaced, " ", "broker", "state"), "Broker $1", "text")
}

// rolling has the value 1 while brokers are being restarted on purpose, even if that has turned into an incident.
func (s scope) rolling() string {
	kinds := fmt.Sprintf(`kind=~"%s|%s"`, detector.EventRestart, detector.EventRollingRestart)
	return s.where(1, fmt.Sprintf("%s == 1 or %s == 1 or %s > 0 and %s %s",
		s.series("rollcall_event", kinds), s.series("rollcall_broker_departure", `departure="orderly"`),
		s.series("rollcall_event_brokers_restarted"), sameInstance, s.series("rollcall_msk_info", `operation!=""`)))
}

// restarted counts, during a roll, the brokers that are up again after their restart.
func (s scope) restarted() string {
	back := s.where(1, fmt.Sprintf("%s > 0 and ignoring (state) %s == 1",
		s.series("rollcall_event_broker_restarts"), s.series("rollcall_broker_state", `state="up"`)), "broker")
	return firstOf(countOf(back)+" and "+s.rolling(), "0 * "+s.rolling()+" and "+s.greatest("rollcall_brokers_expected"))
}

// ofAll reads "1 of 6", and then the word.
func (s scope) ofAll(count, word string) string {
	figures := fmt.Sprintf("%s * on (kafka_cluster) group_left (all) %s", inLabel("some", count), inLabel("all", s.greatest("rollcall_brokers_expected")))
	return saying(joined(figures, " of ", "some", "all"), "$1 "+word, "text")
}

// progress reads "1 of 6 restarted", after the name of any MSK operation. Outside a roll, it reads "5 of 6 up".
func (s scope) progress() string {
	operation := firstOf(
		fmt.Sprintf("topk by (kafka_cluster) (1, %s)", s.where(1, s.series("rollcall_msk_info", `operation!=""`), "operation")),
		s.whileRunning(1),
	)
	restarted := fmt.Sprintf("%s\n* on (kafka_cluster) group_left (operation) (%s)", s.ofAll(s.restarted(), "restarted"), operation)
	up := s.aggregate("min", s.trusted(s.series("rollcall_broker_state", `state="up"`)), "broker")
	return firstOf(joined(restarted, ", ", "operation", "text"), s.ofAll("sum by (kafka_cluster) ("+up+")", "up"))
}

// roll names the broker that is down in "text", and keeps every count in "progress", so that none can be taken for an id.
func (s scope) roll() string {
	broker := firstOf(
		saying(s.whileRunning(1)+" unless "+s.rolling(), noRoll, ""),
		saying(countOf(s.notUp())+" > 1", severalNotUp, ""),
		brokerWords(s.notUp()),
		saying(s.rolling(), "All up", ""),
	)
	return fmt.Sprintf(`(%s) * on (kafka_cluster) group_left (progress) label_replace(%s, "progress", "$1", "text", "(.*)")`, broker, s.progress())
}

// declarations has the time that each has left.
func (s scope) declarations() string {
	const maintenanceEnd = "rollcall_maintenance_end_timestamp_seconds"
	ends := s.least(maintenanceEnd, "broker", "reason")
	everywhere := fmt.Sprintf("%s == on (kafka_cluster) group_left () %s",
		s.aggregate("count", s.series(maintenanceEnd), "broker"), s.aggregate("count", s.series("rollcall_up")))
	return until(joined(strings.Join([]string{
		saying(s.greatest("rollcall_suppress_off_end_timestamp_seconds", "reason"), "Suppression off", ""),
		saying(ends+" and on (kafka_cluster, broker) "+everywhere, "Broker $1 in maintenance", "broker"),
		saying(ends+" unless on (kafka_cluster, broker) "+everywhere, "Broker $1 in maintenance, but not at every instance", "broker"),
	}, "\nor "), ": ", "text", "reason"))
}

// felt is what clients have met in the open event, and whether they can commit now.
func (s scope) felt() string {
	failing := s.where(firstRow, s.series("rollcall_commits_failing"))
	rebalanced := fmt.Sprintf("%d * %s", noFigure, inLabel("groups", s.greatest("rollcall_event_groups_rebalanced")+" > 0"))
	worst := s.greatest("rollcall_event_worst_latency_seconds")
	open := s.where(noFigure, s.series("rollcall_event_start_timestamp_seconds"))
	unavailable := "ceil(" + s.greatest("rollcall_event_unavailable_seconds", "operation") + " > 0)"
	return strings.Join([]string{
		firstOf(saying(unavailable, "could not $1 for", "operation"), saying(worst, "longest wait", "")),
		saying(failing, commitsFailing, ""),
		saying(rebalanced, "groups rebalanced: $1", "groups"),
		saying(open+" unless on (kafka_cluster) "+worst, "no canary to measure writes and reads", ""),
	}, "\nor ")
}
