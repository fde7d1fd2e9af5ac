package alert

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"rollcall/detector"
)

// Text is an alert's annotations. Description may quote the cluster, so it must stay text.
type Text struct {
	Summary, Action, Description string
	// Runbook is relative to the runbooks' directory.
	Runbook string
}

// Describe puts an alert into words. The assessment is the latest.
func Describe(alert Alert, cluster string, a *detector.Assessment) Text {
	d := alert.Name.Definition()
	words := d.Words
	if i := slices.IndexFunc(d.Causes, func(c Cause) bool { return c.Value == alert.Cause }); i >= 0 {
		words = d.Causes[i].Words
	} else if alert.Cause != "" {
		words.Summary += ": " + alert.Cause
	}
	text := Text{Summary: "Kafka cluster " + cluster + ": " + words.Summary + ".", Action: words.Action, Runbook: string(alert.Name) + ".md"}
	if len(d.Causes) > 0 {
		text.Runbook += "#" + alert.Cause
	}

	lines := []string{alert.Detail}
	switch {
	case alert.Name != KafkaIncident && alert.Name != KafkaFragileTopicDown:
	case a == nil || a.Cluster == nil:
		lines = append(lines, "rollcall cannot see the cluster now, and has not seen this end.")
	default:
		c := a.Cluster
		lines = append(lines,
			fmt.Sprintf("Partitions: %d offline, %d under min ISR, %d under-replicated, of %d.", c.Offline, c.UnderMinISR, c.UnderReplicated, c.Partitions),
			list("Brokers", TroubledBrokers(a), TroubledBroker.String),
			list("Topics that refuse writes", refusingWrites(c), func(h detector.Harm) string { return h.Topic }))
	}
	text.Description = strings.Join(slices.DeleteFunc(lines, func(line string) bool { return line == "" }), "\n")
	return text
}

func refusingWrites(c *detector.Cluster) []detector.Harm {
	return slices.DeleteFunc(slices.Clone(c.Harmed), func(h detector.Harm) bool {
		return h.Excuse != detector.NoExcuse && h.Excuse != detector.ExcuseFragile
	})
}

func list[Item any](title string, items []Item, name func(Item) string) string {
	if len(items) == 0 {
		return ""
	}
	names := make([]string, len(items))
	for i, item := range items {
		names[i] = name(item)
	}
	return title + ": " + strings.Join(names, ", ") + "."
}

// A TroubledBroker is one that a page names.
type TroubledBroker struct {
	ID        detector.BrokerID
	Rack      string
	Departure detector.Departure
	// State is the broker's or, if it looks up, the gravest reason that names it. Since is then zero.
	State string
	Since time.Time
}

// TroubledBrokers lists the brokers that are not up, and those that a reason names.
func TroubledBrokers(a *detector.Assessment) (troubled []TroubledBroker) {
	for _, b := range a.Brokers {
		if b.State != detector.StateUp {
			troubled = append(troubled, TroubledBroker{b.ID, b.Rack, b.Departure, string(b.State), b.Since})
		} else if i := slices.IndexFunc(a.Reasons, func(f detector.Finding) bool { return slices.Contains(f.Brokers, b.ID) }); i >= 0 {
			troubled = append(troubled, TroubledBroker{ID: b.ID, Rack: b.Rack, State: string(a.Reasons[i].Reason)})
		}
	}
	return troubled
}

func (b TroubledBroker) String() string {
	state := strings.ReplaceAll(b.State, "_", " ")
	if b.Departure == detector.Crash {
		state = "crashed, " + state
	}
	if !b.Since.IsZero() {
		state += " since " + b.Since.UTC().Format("15:04:05 MST")
	}
	if b.Rack != "" {
		state += ", rack " + b.Rack
	}
	return fmt.Sprintf("%d (%s)", b.ID, state)
}
