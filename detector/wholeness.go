package detector

import (
	"slices"
	"time"
)

// wholeness follows whether every expected broker is listed with nothing missing.
type wholeness struct {
	// WholeSince is zero while the cluster is not whole. LastWhole starts at the
	// first full view, so that the suppress limit binds after a cold start too.
	WholeSince time.Time `json:"whole_since,omitzero"`
	LastWhole  time.Time `json:"last_whole,omitzero"`
	// Unwatched is the part of the time since LastWhole in which it may have been whole.
	Unwatched time.Duration `json:"unwatched,omitempty"`
	// WholeButDeclared is the latest step at which only declared brokers were not whole, and Declared are those.
	// It is void once one of them is neither.
	WholeButDeclared time.Time  `json:"whole_but_declared,omitzero"`
	Declared         []BrokerID `json:"declared,omitempty"`
	// OnlyDeclaredSince is since when some brokers have not been whole, and all of those declared.
	OnlyDeclaredSince time.Time `json:"only_declared_since,omitzero"`
}

func (w *wholeness) follow(t *tick, brokers brokerViews) wholeness {
	if t.visibility < full {
		return *w
	}
	since(&w.WholeSince, brokers.whole(), t.now)
	if w.Unwatched += t.unwatched; w.isWhole() || w.LastWhole.IsZero() {
		*w = wholeness{WholeSince: w.WholeSince, LastWhole: t.now}
	}
	short := brokers.that(func(b *brokerView) bool { return !b.whole() })
	onlyDeclared := len(short) > 0 && short.all((*brokerView).declared)
	switch since(&w.OnlyDeclaredSince, onlyDeclared, t.now); {
	case onlyDeclared:
		w.WholeButDeclared, w.Declared, w.Unwatched = t.now, short.ids(), 0
	case short.any(func(b *brokerView) bool { return !b.declared() && slices.Contains(w.Declared, b.ID) }):
		w.WholeButDeclared, w.Declared = time.Time{}, nil
	}
	return *w
}

func (w *wholeness) interrupt(g gap) {
	if g.ended {
		w.WholeSince, w.OnlyDeclaredSince = time.Time{}, time.Time{}
	}
}

// isWhole goes by the latest full view.
func (w *wholeness) isWhole() bool { return !w.WholeSince.IsZero() }

// unwholeFor reports whether the cluster has not been whole for so long, declared brokers aside.
func (w *wholeness) unwholeFor(t *tick, length time.Duration) bool {
	return !w.isWhole() && !w.WholeButDeclared.Equal(t.now) && t.lasted(later(w.LastWhole, w.WholeButDeclared), length)
}
