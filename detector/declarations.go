package detector

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

// A Declaration is an operator's word that holds until it is ended or expires.
type Declaration struct {
	// ID tells it from every other, in force or past.
	ID   string          `json:"id"`
	Kind DeclarationKind `json:"kind"`
	// Brokers and Rack say whom maintenance is for. In an assessment, Brokers includes those of Rack.
	Brokers []BrokerID `json:"brokers,omitempty"`
	Rack    string     `json:"rack,omitempty"`
	// Start and End are on the wall clock.
	Start time.Time `json:"start"`
	End   time.Time `json:"end"`
	// Reason is the operator's own text: whoever shows it must keep it text.
	Reason string `json:"reason"`
}

// DeclarationKind is a kind of Declaration.
type DeclarationKind string

// The kinds of declaration.
const (
	// DeclaredMaintenance lengthens its brokers' budgets. It excuses no harm.
	DeclaredMaintenance DeclarationKind = "maintenance"
	// SuppressOff ends suppression, and vetoes that of every other instance.
	SuppressOff DeclarationKind = "suppress_off"
)

// inForce leaves out the declarations that have expired, and gives each of the rest the brokers of its rack.
func inForce(all []Declaration, at time.Time, known []*broker) []Declaration {
	var found []Declaration
	for _, d := range all {
		if !at.Before(d.End) {
			continue
		}
		d.Brokers = slices.Compact(slices.Sorted(slices.Values(d.Brokers)))
		for _, b := range known {
			if d.Rack != "" && b.Rack == d.Rack {
				d.Brokers = withID(d.Brokers, b.ID)
			}
		}
		found = append(found, d)
	}
	return found
}

func (d Declaration) covers(b *brokerView) bool {
	return d.Kind == DeclaredMaintenance && slices.Contains(d.Brokers, b.ID)
}

// declaredUntil is when the last of the declarations that pass the test expires. It is zero if none does.
func (t *tick) declaredUntil(test func(Declaration) bool) (end time.Time) {
	for _, d := range t.declarations {
		if test(d) {
			end = later(end, d.End.Add(-t.skew).UTC())
		}
	}
	return end
}

func (t *tick) suppressOffUntil() time.Time {
	return t.declaredUntil(func(d Declaration) bool { return d.Kind == SuppressOff })
}

func (b *brokerView) declaredUntil() time.Time {
	return b.t.declaredUntil(func(d Declaration) bool { return d.covers(b) })
}

func (b *brokerView) declared() bool { return !b.declaredUntil().IsZero() }

// restarting means gone in order, or unseen while an operator vouches for it.
func (b *brokerView) restarting() bool {
	return b.gone() && (b.departure() == Orderly || b.departure() == Unseen && b.declared())
}

// rackDeclaredUntil is how long these brokers may be away together: all are of one declared rack, and none has crashed.
func (t *tick) rackDeclaredUntil(v brokerViews) time.Time {
	return t.declaredUntil(func(d Declaration) bool {
		return d.Rack != "" && v.all(func(b *brokerView) bool {
			// One that has never been listed has no known rack, and goes by the declaration's own list.
			return d.covers(b) && cmp.Or(b.Rack, d.Rack) == d.Rack && b.departure() != Crash
		})
	})
}

// declarationEntries tells a timeline what has changed between two lists of those in force.
func declarationEntries(t *tick, before, now []Declaration) (entries []Entry) {
	note := func(d Declaration, fact string) {
		if reason := strings.Join(strings.Fields(d.Reason), " "); reason != "" {
			fact += " (" + reason + ")"
		}
		entries = append(entries, Entry{At: t.at, Declaration: d.Kind, Sentence: sentence(fact, "")})
	}
	for _, d := range before {
		switch i := slices.IndexFunc(now, func(other Declaration) bool { return other.ID == d.ID }); {
		case i >= 0:
			d.Brokers = slices.DeleteFunc(slices.Clone(d.Brokers), func(id BrokerID) bool { return slices.Contains(now[i].Brokers, id) })
			if d.Rack == "" && len(d.Brokers) > 0 {
				note(d, d.subject()+" was ended")
			}
		case t.at.Before(d.End):
			note(d, d.subject()+" was ended")
		default:
			note(d, d.subject()+" has expired")
		}
	}
	for _, d := range now {
		if !slices.ContainsFunc(before, func(other Declaration) bool { return other.ID == d.ID && other.End.Equal(d.End) }) {
			note(d, d.subject()+" holds until "+t.clock(d.End.Add(-t.skew)))
		}
	}
	return entries
}

func (d Declaration) subject() string {
	switch {
	case d.Kind == SuppressOff:
		return "the ban on suppression"
	case d.Rack != "":
		return "declared maintenance of rack " + d.Rack
	default:
		return "declared maintenance of " + numbered("broker", d.Brokers)
	}
}
