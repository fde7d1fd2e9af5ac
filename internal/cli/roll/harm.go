package roll

import (
	"fmt"
	"slices"
	"strings"

	"rollcall/detector"
	"rollcall/internal/report"
)

// harm adds up what the rounds showed of acks=all writes.
type harm struct {
	// Refused is the time in which some partition was offline or under min ISR:
	// at most Partitions at once, of these Topics.
	Refused    detector.Seconds `json:"refused_seconds,omitempty"`
	Partitions int              `json:"partitions,omitempty"`
	Topics     []string         `json:"topics,omitempty"`
	// Delayed is the further time in which writes were not safe, and Blind that without a view.
	Delayed detector.Seconds `json:"delayed_seconds,omitempty"`
	Blind   detector.Seconds `json:"blind_seconds,omitempty"`
}

func (h *harm) note(c *detector.Cluster, elapsed detector.Seconds) {
	switch {
	case c == nil:
		h.Blind += elapsed
	case c.Offline+c.UnderMinISR > 0:
		h.Refused += elapsed
		h.Partitions = max(h.Partitions, c.Offline+c.UnderMinISR)
		for _, harmed := range c.Harmed {
			topic := harmed.Topic
			if harmed.Excuse != detector.NoExcuse {
				topic += " (" + string(harmed.Excuse) + ")"
			}
			if !slices.Contains(h.Topics, topic) && len(h.Topics) < detector.MaxNamedTopics {
				h.Topics = append(h.Topics, topic)
			}
		}
	case !c.WritesSafe:
		h.Delayed += elapsed
	}
}

func (h *harm) String() string {
	text := "no partition was seen offline or under min ISR."
	if h.Partitions > 0 {
		text = fmt.Sprintf("up to %s seen offline or under min ISR, for %s in all, in %s.",
			report.Count(h.Partitions, "partition"), length(h.Refused), strings.Join(h.Topics, ", "))
	}
	if h.Delayed > 0 {
		text += " For " + length(h.Delayed) + ", writes may have waited: a broker that they needed did not answer, or they were stuck."
	}
	if h.Blind > 0 {
		text += " For " + length(h.Blind) + ", the cluster could not be seen."
	}
	return text
}

func length(s detector.Seconds) string { return report.Duration(s.Duration()) }
