package notify

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"rollcall/internal/alert"
)

// A notice is one message for one receiver, in no receiver's format. It holds no secret.
type notice struct {
	// Group orders notices: within one, none is sent until those before it are accepted.
	Group string    `json:"group"`
	At    time.Time `json:"at"`
	// Alerts are all of the group's that fire, and those that have just been resolved.
	Alerts []entry `json:"alerts,omitempty"`
	Roll   *roll   `json:"roll,omitempty"`
}

// An entry is an alert as a receiver is told it. It keeps its key and labels
// to its end, so that the resolve finds the trigger though settings have changed.
type entry struct {
	Key       string            `json:"key"`
	Cluster   string            `json:"kafka_cluster"`
	ClusterID string            `json:"cluster_id,omitempty"`
	Name      alert.Name        `json:"alertname"`
	Cause     string            `json:"cause,omitempty"`
	Labels    map[string]string `json:"labels"`

	Summary     string `json:"summary"`
	Description string `json:"description,omitempty"`
	Action      string `json:"action,omitempty"`
	Runbook     string `json:"runbook,omitempty"`

	Start time.Time `json:"start"`
	End   time.Time `json:"end,omitzero"`
	// Changed is set in the notice that tells of its start or end.
	Changed bool `json:"changed,omitempty"`
	// Told is when an open alert was last put in a notice.
	Told time.Time `json:"told,omitzero"`

	// seen is set once it has fired in this process, and so is not just remembered from an earlier one.
	seen bool
	// holds is whether the last round in which it fired confirmed it.
	holds bool
}

func (e entry) firing() bool { return e.End.IsZero() }
func (e entry) pages() bool  { return e.Labels["severity"] == string(alert.Page) }

func (e entry) same(other entry) bool {
	return e.Cluster == other.Cluster && e.Name == other.Name && e.Cause == other.Cause
}

// alertGroup is the group that the shipped Alertmanager routes make.
func (e entry) alertGroup() string {
	return fmt.Sprintf("{alertname=%q, kafka_cluster=%q}", e.Name, e.Cluster)
}

// dedupKey is the same on every instance: it has no time or event id in it. The
// cluster id parts two clusters that were left with one name.
func dedupKey(e entry) string {
	id := e.ClusterID
	if e.Name == alert.RollcallBlind { // an instance may never have learnt it
		id = ""
	}
	return fmt.Sprintf("rollcall/%s/%s/%.8x", e.Name, cmp.Or(e.Cause, "-"), sha256.Sum256([]byte(e.Cluster+"\n"+id)))
}

func (n *notice) firing() bool { return slices.ContainsFunc(n.Alerts, entry.firing) }
func (n *notice) pages() bool  { return slices.ContainsFunc(n.Alerts, entry.pages) }

// onlyResolves reports a notice that closes its whole group.
func (n *notice) onlyResolves() bool { return n.Roll == nil && !n.firing() }

// isRepeat reports a notice with nothing new in it.
func (n *notice) isRepeat() bool {
	return n.Roll == nil && !slices.ContainsFunc(n.Alerts, func(e entry) bool { return e.Changed })
}

// after returns the notice that also stands for an earlier one, which will not be sent.
func (n notice) after(earlier notice) notice {
	n.Alerts = slices.Clone(n.Alerts)
	for _, e := range earlier.Alerts {
		if i := slices.IndexFunc(n.Alerts, e.same); i >= 0 {
			n.Alerts[i].Changed = n.Alerts[i].Changed || e.Changed
		} else {
			n.Alerts = append(n.Alerts, e)
		}
	}
	return n
}

// title is as in rules/rollcall.tmpl: "KafkaIncident on prod: under_min_isr".
func title(alerts []entry) string {
	var causes []string
	for _, e := range alerts {
		if e.Cause != "" {
			causes = append(causes, e.Cause)
		}
	}
	text := fmt.Sprintf("%s on %s", alerts[0].Name, alerts[0].Cluster)
	if causes != nil {
		text += ": " + strings.Join(causes, ", ")
	}
	return text
}

// common returns the pairs that all of the maps have.
func common(all []map[string]string) map[string]string {
	shared := maps.Clone(all[0])
	for _, m := range all[1:] {
		maps.DeleteFunc(shared, func(name, value string) bool { return m[name] != value })
	}
	return shared
}

// clip cuts text to a number of bytes, between characters.
func clip(text string, limit int) string {
	const ellipsis = "…"
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit-len(ellipsis)], "") + ellipsis
}

func isURL(text string) bool { return checkURL(text) == nil }

func clock(t time.Time) string { return t.UTC().Format("2006-01-02 15:04:05 MST") }
