package main

import (
	"fmt"
	"strings"
)

// stuckSeconds is how old an instance's last step may be at a scrape for its series to count.
const stuckSeconds = 30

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
	return fmt.Sprintf("(%s) and on (kafka_cluster, job, instance) (timestamp(%s) - %[2]s < %d)", expr, step, stuckSeconds)
}

// aggregate reduces the live instances to one series for each cluster and value of the labels.
func (s scope) aggregate(operator, expr string, labels ...string) string {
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

// whileSeeing has the value code for each cluster that some live instance can see.
func (s scope) whileSeeing(code int) string { return s.where(code, s.series("rollcall_up")+" == 1") }

// standing ranks an instance: 0 if it is blind, 1 if it sees, and 2 if it has also
// watched for long enough to suppress or to veto. One that started in mid-restart
// takes the restart for a degradation, and must not outvote one that saw it begin.
func (s scope) standing() string {
	return fmt.Sprintf("(%s + (%s + %s > bool 0))", s.series("rollcall_up"), s.series("rollcall_suppress"), s.series("rollcall_veto"))
}

// trusted keeps the series of the live instances that stand highest.
func (s scope) trusted(expr string) string {
	return fmt.Sprintf("(%s) and on (kafka_cluster, job, instance) (%s == on (kafka_cluster) group_left %s)",
		expr, s.standing(), s.aggregate("max", s.standing()))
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

func constant(code int) string { return fmt.Sprintf("vector(%d)", code) }
