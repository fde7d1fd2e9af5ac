package main

import (
	"fmt"
	"slices"
	"strings"
)

// stuckSeconds is how old an instance's last step may be at a scrape for its series to count.
const stuckSeconds = 30

// sameInstance includes the cluster, since one daemon may watch many.
const sameInstance = "on (kafka_cluster, job, instance)"

// A scope writes queries about the clusters that a label matcher selects.
//
// Several instances may watch one cluster, so no query adds series up. Each takes
// the greatest or least among the instances whose loop is running.
type scope struct{ matcher string }

func oneCluster() scope  { return scope{`kafka_cluster="$kafka_cluster"`} }
func allClusters() scope { return scope{`kafka_cluster!=""`} }

func (s scope) series(metric string, matchers ...string) string {
	return metric + "{" + strings.Join(append([]string{s.matcher}, matchers...), ", ") + "}"
}

// live keeps the series of instances whose loop is running.
func (s scope) live(expr string) string {
	step := s.series("rollcall_last_step_timestamp_seconds")
	return fmt.Sprintf("(%s) and %s (timestamp(%s) - %[3]s < %d)", expr, sameInstance, step, stuckSeconds)
}

// aggregate reduces the live instances to one series for each cluster and value of the labels.
func (s scope) aggregate(operator, expr string, labels ...string) string {
	if slices.Contains(labels, "broker") {
		// Where a target has a broker label, Prometheus has renamed ours.
		expr = fmt.Sprintf(`label_replace(%s, "broker", "$1", "exported_broker", "(.+)")`, expr)
	}
	return fmt.Sprintf("%s by (%s) (%s)", operator, strings.Join(append([]string{"kafka_cluster"}, labels...), ", "), s.live(expr))
}

func (s scope) greatest(metric string, labels ...string) string {
	return s.aggregate("max", s.series(metric), labels...)
}

func (s scope) least(metric string, labels ...string) string {
	return s.aggregate("min", s.series(metric), labels...)
}

// where has the value code wherever some live instance meets the condition.
func (s scope) where(code int, condition string, labels ...string) string {
	return fmt.Sprintf("%d * %s", code, s.aggregate("group", condition, labels...))
}

// judging keeps the series of instances that see the cluster and can judge it.
func (s scope) judging(expr string) string {
	return fmt.Sprintf("(%s) and %s (%s == 1 unless %[2]s %[4]s == 1)",
		expr, sameInstance, s.series("rollcall_up"), s.series("rollcall_verdict", `verdict="unknown"`))
}

// whileSeeing has the value code for each cluster that some live instance can judge.
func (s scope) whileSeeing(code int) string { return s.where(code, s.judging(s.series("rollcall_up"))) }

func (s scope) whileRunning(code int) string { return s.where(code, s.series("rollcall_up")) }

// standing ranks an instance: 0 if it is blind, 1 if it sees, 2 if it has seen the cluster whole,
// and 3 if it knows enough to suppress or to veto. One that started in mid-restart takes the restart
// for a degradation, and must not outvote one that saw it begin. An operator's veto shows no knowledge.
func (s scope) standing() string {
	up := s.series("rollcall_up")
	decides := fmt.Sprintf("%s == 1 or %s == 1 unless %s %s",
		s.series("rollcall_suppress"), s.series("rollcall_veto"), sameInstance, s.series("rollcall_suppress_off_end_timestamp_seconds"))
	return fmt.Sprintf("(3 * %s and (%s) or 2 * %[1]s and %[3]s == 1 or %[1]s)", up, decides, s.series("rollcall_settled"))
}

// trusted keeps the series of the live instances that stand highest.
func (s scope) trusted(expr string) string {
	return fmt.Sprintf("(%s) and %s (%s == on (kafka_cluster) group_left %s)",
		expr, sameInstance, s.standing(), s.aggregate("max", s.standing()))
}

// coded turns a state set into the code of the state that holds.
func (s scope) coded(metric, label string, states scale) string {
	var terms []string
	for code, state := range states {
		if state.label != "" {
			terms = append(terms, fmt.Sprintf("%d * (%s == 1)", code, s.series(metric, fmt.Sprintf("%s=%q", label, state.label))))
		}
	}
	return strings.Join(terms, " or ")
}

// firstOf gives, for each cluster, the first of the expressions that has a result.
func firstOf(exprs ...string) string { return strings.Join(exprs, "\nor on (kafka_cluster)\n") }

// otherwise gives a panel about one cluster something to show when expr has no result.
func otherwise(expr, fallback string) string { return expr + "\nor on ()\n" + fallback }

// saying puts text, in which $1 stands for the value of the source label, into the label "text".
func saying(expr, text, source string) string {
	return fmt.Sprintf(`label_replace(%s, "text", %q, %q, "(.*)")`, expr, text, source)
}

// joined puts the values of the labels, with the separator between those that are not empty, into the label "text".
func joined(expr, separator, first, second string) string {
	return fmt.Sprintf(`label_replace(label_join(%s, "text", %q, %q, %q), "text", "$1", "text", "(?:%[2]s)?(.*?)(?:%[2]s)?")`,
		expr, separator, first, second)
}

// spelled puts each state's words in place of its name. A value mapping would not do: Grafana sizes a row by the text before mapping.
func spelled(expr, label string, states []state) string {
	for _, s := range states {
		if s.text != s.label {
			expr = fmt.Sprintf("label_replace(%s, %q, %q, %[2]q, %[4]q)", expr, label, s.text, s.label)
		}
	}
	return expr
}

// inLabel moves each cluster's value into a label, and has the value 1.
func inLabel(label, expr string) string {
	return fmt.Sprintf("count_values by (kafka_cluster) (%q, %s)", label, expr)
}

func countOf(expr string) string { return fmt.Sprintf("count by (kafka_cluster) (%s)", expr) }

// since and until give whole seconds, and none below zero where clocks differ.
func since(timestamp string) string {
	return fmt.Sprintf("floor(clamp_min(time() - %s, 0))", timestamp)
}
func until(timestamp string) string {
	return fmt.Sprintf("floor(clamp_min(%s - time(), 0))", timestamp)
}

func constant(code int) string { return fmt.Sprintf("vector(%d)", code) }
