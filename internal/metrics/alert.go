package metrics

import (
	"slices"

	"rollcall/internal/alert"
	"rollcall/internal/wiring/watch"
)

// alertFamilies are what the rules rest on.
func alertFamilies() []family {
	return []family{
		sparse(gauge("rollcall_alert", "1 for each alert that this instance raises. A brief page is held until any scrape has had it.",
			readAlerts, "alert", "reason", "advisory", "problem")),
		gauge("rollcall_alert_broker_since_timestamp_seconds", "The brokers that a page names, and when each entered its state; 0 where the state is a reason.",
			readTroubledBrokers, "broker", "state", "departure", "rack"),
		gauge("rollcall_seeing", "1 while this instance is polling, can judge the cluster, and has not been blind for too much of late.",
			boolean(func(s *Snapshot) bool { return s.Alerts.Seeing })),
		gauge("rollcall_settled", "1 once this instance has seen the cluster whole, and so knows how any trouble began.",
			boolean(func(s *Snapshot) bool { return s.Alerts.Settled })),
		gauge("rollcall_all_clear", "1 while this instance finds no incident, and is in a position to say so.",
			boolean(func(s *Snapshot) bool { return s.Alerts.AllClear })),
	}
}

// readAlerts gives a series for every case, so that the rules can tell one that has ended from a failed scrape.
func readAlerts(s *Snapshot, emit emitter) {
	labels := make([]string, 4)
	for _, d := range alert.Table() {
		position := 1 + slices.Index([]string{"reason", "advisory", "problem"}, d.CauseLabel)
		read := func(cause string) {
			clear(labels)
			labels[position] = cause
			labels[0] = string(d.Name)
			emit(oneIf(slices.ContainsFunc(s.Alerts.Exported, alert.Alert{Name: d.Name, Cause: cause}.Is)), labels...)
		}
		for _, cause := range d.Causes {
			read(cause.Value)
		}
		if d.Severity == alert.Page && d.CauseLabel == "" {
			read("")
		}
		if d.Name == alert.RollcallWiringBroken && s.Wiring != nil {
			for _, kind := range watch.Kinds() {
				read(string(kind))
			}
		}
	}
}

func readTroubledBrokers(s *Snapshot, emit emitter) {
	for _, b := range alert.TroubledBrokers(s.Assessment) {
		emit(unixSeconds(b.Since), brokerLabel(b.ID), b.State, string(b.Departure), b.Rack)
	}
}
