package notify

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"rollcall/detector"
)

// rollGroup is the group of every roll's start and end.
const rollGroup = "roll"

// A roll is the start or the end of an event in which a broker left in order.
type roll struct {
	EventID string            `json:"event_id"`
	Cluster string            `json:"kafka_cluster"`
	Labels  map[string]string `json:"labels,omitempty"`
	At      time.Time         `json:"at"`
	Summary string            `json:"summary"`
	Detail  string            `json:"detail"`
}

func isRoll(e *detector.Event) bool {
	return e != nil && slices.Contains(e.Reasons, detector.BrokerRestarting)
}

func (s subject) rollStart(a *detector.Assessment) *roll {
	return &roll{
		EventID: a.Event.ID, Cluster: s.cluster, Labels: s.labels, At: a.Event.Start,
		Summary: fmt.Sprintf("Restart began on %s at %s", s.cluster, clock(a.Event.Start)),
		Detail:  clip(a.Summary, maxTextBytes),
	}
}

// ended takes the roll's event as it was last seen, which is nil if another process saw it.
func (r roll) ended(e *detector.Event, now time.Time) *roll {
	if e == nil {
		r.At, r.Summary = now, "Restart on "+r.Cluster+" is no longer followed"
		r.Detail = "rollcall was itself restarted, and did not see how it ended."
		return &r
	}
	r.At = now
	if !e.Settled.IsZero() { // the event stays open for the linger after that
		r.At = e.Settled
	}
	r.Summary = fmt.Sprintf("Restart ended on %s after %s", r.Cluster, model.Duration(max(r.At.Sub(e.Start), 0).Round(time.Second)))
	r.Detail = clip(outcome(e), maxTextBytes)
	return &r
}

func outcome(e *detector.Event) string {
	var brokers, trouble []string
	for _, b := range e.Departed() {
		brokers = append(brokers, fmt.Sprint(b.ID))
	}
	for _, reason := range e.Reasons {
		if v := reason.Verdict(); (v == detector.Degraded || v == detector.Incident) && reason != detector.Recovering {
			trouble = append(trouble, string(reason))
		}
	}
	if brokers == nil {
		brokers = []string{"none"}
	}
	worst := string(e.Worst)
	if trouble != nil {
		worst += " (" + strings.Join(trouble, ", ") + ")"
	}
	return fmt.Sprintf("Worst verdict: %s. Partitions at the worst: %d offline, %d under min ISR, %d under-replicated.\nBrokers restarted: %s.",
		worst, e.PeakOffline, e.PeakUnderMinISR, e.PeakUnderReplicated, strings.Join(brokers, ", "))
}
