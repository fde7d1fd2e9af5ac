package metrics

import (
	"maps"
	"slices"

	"rollcall/detector"
)

func declarationFamilies() []family {
	return []family{
		gauge("rollcall_maintenance_end_timestamp_seconds", "When the maintenance that is declared for a broker expires.", maintenanceEnds, "broker", "reason"),
		gauge("rollcall_suppress_off_end_timestamp_seconds", "When an operator's order to suppress nothing expires.", suppressOffEnd, "reason"),
	}
}

// maintenanceEnds gives a broker one series, however many declarations cover it: that of the last to expire.
func maintenanceEnds(s *Snapshot, emit emitter) {
	last := map[detector.BrokerID]detector.Declaration{}
	for _, d := range s.Declarations {
		for _, id := range d.Brokers {
			if d.Kind == detector.DeclaredMaintenance && d.End.After(last[id].End) {
				last[id] = d
			}
		}
	}
	for _, id := range slices.Sorted(maps.Keys(last)) {
		emit(unixSeconds(last[id].End), brokerLabel(id), last[id].Reason)
	}
}

func suppressOffEnd(s *Snapshot, emit emitter) {
	if i := slices.IndexFunc(s.Declarations, func(d detector.Declaration) bool { return d.Kind == detector.SuppressOff }); i >= 0 {
		emit(unixSeconds(s.Declarations[i].End), s.Declarations[i].Reason)
	}
}
