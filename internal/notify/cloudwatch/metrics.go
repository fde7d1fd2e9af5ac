package cloudwatch

import (
	"time"

	"rollcall/internal/notify"
)

// Dimension holds the cluster's name. It is the only one, since an alarm must name them all:
// so every instance writes to the same metrics, and the statistic Maximum combines them.
const Dimension = "KafkaCluster"

// A Metric is a name within the namespace.
type Metric string

// The metrics that alarms are built on. Each is 0 or 1.
const (
	// Page is whether a page is due from this instance, for blindness too. It is absent while
	// blind and not yet paging, so a process that never lives long enough to page is missing data.
	Page Metric = "Page"
	// Incident is 1 while it sees cause to page in the cluster, 0 while it can vouch that
	// there is none, and otherwise absent, so that a blind or new instance clears no page.
	Incident Metric = "Incident"
	Seeing   Metric = "Seeing"
	Suppress Metric = "Suppress"
	Veto     Metric = "Veto"
)

// The figures, which are absent unless it sees, and what notify --test sends.
const (
	UnderReplicatedPartitions Metric = "UnderReplicatedPartitions"
	UnderMinISRPartitions     Metric = "UnderMinIsrPartitions"
	OfflinePartitions         Metric = "OfflinePartitions"
	BrokersListed             Metric = "BrokersListed"
	BrokersExpected           Metric = "BrokersExpected"

	Test Metric = "Test"
)

type datapoint struct {
	metric Metric
	value  int
}

// A conclusion is all that the alarms depend on. A change in it is published at once.
type conclusion struct {
	page, incident, allClear, seeing, suppress, veto bool
}

// conclude counts an incident since the last round that was published, even if it is over.
func conclude(r notify.Round, published time.Time) conclusion {
	incident := r.LastIncident.After(published)
	return conclusion{
		page: incident || len(r.Alerts.Pages()) > 0, incident: incident, allClear: r.Alerts.AllClear,
		seeing: r.Alerts.Seeing, suppress: r.Alerts.Seeing && r.Assessment.Suppress, veto: r.Assessment.Veto,
	}
}

func (c conclusion) isCalm() bool { return !c.page && !c.suppress && !c.veto }

func (c conclusion) datapoints() []datapoint {
	points := []datapoint{flag(Seeing, c.seeing), flag(Suppress, c.suppress), flag(Veto, c.veto)}
	if c.page || c.seeing {
		points = append(points, flag(Page, c.page))
	}
	if c.incident || c.allClear {
		points = append(points, flag(Incident, c.incident))
	}
	return points
}

func flag(metric Metric, set bool) datapoint {
	if set {
		return datapoint{metric, 1}
	}
	return datapoint{metric, 0}
}

func figures(r notify.Round) []datapoint {
	c := r.Assessment.Cluster
	if c == nil || !r.Alerts.Seeing {
		return nil
	}
	return []datapoint{
		{UnderReplicatedPartitions, c.UnderReplicated}, {UnderMinISRPartitions, c.UnderMinISR}, {OfflinePartitions, c.Offline},
		{BrokersListed, c.BrokersListed}, {BrokersExpected, c.BrokersExpected},
	}
}
