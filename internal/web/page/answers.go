package page

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/report"
	"rollcall/internal/wiring/watch"
)

// An answer is one of the tiles under the headline.
type answer struct {
	ID       string
	Question string
	Value    string
	Detail   string
	// Tone borrows a verdict's colour and shape. It is empty for plain news.
	Tone detector.Verdict
}

func (a answer) is(value, detail string, tone detector.Verdict) answer {
	a.Value, a.Detail, a.Tone = value, detail, tone
	return a
}

func writesAnswer(a *detector.Assessment) answer {
	writes, c := answer{ID: "writes", Question: "Writes"}, a.Cluster
	switch {
	case c == nil:
		return writes.is("Unknown", "rollcall cannot see the cluster", detector.Unknown)
	case report.NoBrokerAnswers(a):
		return writes.is("Unknown", "no broker answers", detector.Unknown)
	case a.Holds(detector.NoTopics):
		return writes.is("Unknown", "no topic is visible", detector.Unknown)
	case !c.WritesSafe && c.Offline+c.UnderMinISR > 0:
		return writes.is("Failing", refusing(c.Offline+c.UnderMinISR, "partition"), detector.Incident)
	case !c.WritesSafe:
		return writes.is("At risk", "a broker that they depend on is silent, cut off, not copying or refusing them", detector.Degraded)
	case c.FragileDown > 0:
		return writes.is("Partly failing", refusing(c.FragileDown, "fragile partition"), detector.Degraded)
	case a.Holds(detector.ISRNotReported):
		return writes.is("Unknown", "the brokers do not say which replicas are in sync", detector.Unknown)
	case a.Holds(detector.ConnectionsFailing) || a.Holds(detector.ClientsFailing):
		return writes.is("At risk", "clients have been failing", detector.Degraded)
	case a.Holds(detector.NoController) || a.Holds(detector.ZooKeeperUnreachable):
		return writes.is("At risk", "they go on, but no failed leader can be replaced", detector.Degraded)
	case len(c.Harmed) > 0:
		return writes.is("Safe", "except to the ignored or new topics below", detector.Healthy)
	case c.HiddenTopics > 0:
		return writes.is("Safe", "leaving out "+count(c.HiddenTopics, "topic")+" that rollcall may not see", detector.Healthy)
	default:
		return writes.is("Safe", margin(c.MinISRMargin), detector.Healthy)
	}
}

func refusing(n int, noun string) string { return "acks=all fails on " + count(n, noun) }

func margin(spare *int) string {
	switch {
	case spare == nil:
		return ""
	case *spare <= 0:
		return "with no replica to spare"
	default:
		return "with " + count(*spare, "replica") + " to spare"
	}
}

// brokersAnswer puts in bold the brokers that are not up, so that no count can be taken for an id.
func brokersAnswer(a *detector.Assessment) answer {
	brokers := answer{ID: "brokers", Question: "Brokers"}
	if a.Cluster == nil {
		return brokers.is("Unknown", "", detector.Unknown)
	}
	var out []detector.BrokerID
	var states []detector.BrokerState
	for _, b := range a.Brokers {
		if b.State != detector.StateUp {
			out, states = append(out, b.ID), append(states, b.State)
		}
	}
	parts := []string{fmt.Sprintf("%d of %d up", len(a.Brokers)-len(out), len(a.Brokers))}
	if len(out) > 0 && len(out) <= namedBrokers && len(out) < len(a.Brokers) {
		state := "not up"
		if len(slices.Compact(states)) == 1 {
			state = words(string(states[0]))
		}
		parts = slices.Insert(parts, 0, capital(report.Brokers(out))+" "+state)
	}
	if rolling(a.Event) {
		brokers.Question = capital(cmp.Or(operation(a.Event.Operation), "roll"))
		done := slices.DeleteFunc(a.Event.Departed(), func(b detector.EventBroker) bool { return slices.Contains(out, b.ID) })
		parts = append(parts, fmt.Sprintf("%d of %d restarted", len(done), len(a.Brokers)))
	}
	return brokers.is(parts[0], strings.Join(parts[1:], ", "), "")
}

func rolling(e *detector.Event) bool {
	return e != nil && len(e.Departed()) > 0 &&
		(e.Operation != "" || slices.Contains([]detector.EventKind{detector.EventRestart, detector.EventRollingRestart}, e.Kind))
}

// suppressionAnswer says that alerts are held only on Alertmanager's word.
func suppressionAnswer(a *detector.Assessment, wiring *watch.Status, now time.Time) answer {
	alerts, while := answer{ID: "suppression", Question: "Restart alerts"}, "while the restart stays sound"
	if !a.LingerUntil.IsZero() {
		while = "until " + when(a.LingerUntil, now) + ", while they clear"
	}
	switch off := suppressionOffUntil(a); {
	case !off.IsZero():
		return alerts.is("Let through", "suppression is switched off until "+when(off, now), detector.Degraded)
	case a.Verdict == detector.Incident:
		return alerts.is("Let through", "nothing is held back in an incident", "")
	case !a.Suppress && len(a.Blockers) > 0:
		return alerts.is("Let through", blocks(a.Blockers[0]), "")
	case !a.Suppress && a.Verdict == detector.Healthy:
		return alerts.is("Let through", "there is no restart to explain them", "")
	case !a.Suppress:
		return alerts.is("Let through", "nothing shows that this is a sound restart", "")
	case wiring == nil:
		return alerts.is("May be held", while, "")
	case len(wiring.Held) > 0:
		return alerts.is("Held back", count(len(wiring.Held), "alert")+", "+while, "")
	case len(wiring.Problems) > 0:
		return alerts.is("May be held", "but the wiring has "+count(len(wiring.Problems), "problem"), detector.Degraded)
	case wiring.Held == nil:
		return alerts.is("May be held", "Alertmanager has not answered", "")
	default:
		return alerts.is("May be held", "Alertmanager holds none now", "")
	}
}

// suppressionOffUntil is zero unless an operator has switched suppression off.
func suppressionOffUntil(a *detector.Assessment) (end time.Time) {
	for _, d := range a.Declarations {
		if d.Kind == detector.SuppressOff {
			end = later(end, d.End)
		}
	}
	return end
}
