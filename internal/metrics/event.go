package metrics

import "rollcall/detector"

// eventFamilies describe the open event.
func eventFamilies() []family {
	return []family{
		gauge("rollcall_event", "1 for the kind of the open event.",
			stateSet(detector.EventKinds(), func(s *Snapshot, k detector.EventKind) bool { return s.Event != nil && s.Event.Kind == k }), "kind"),
		eventGauge("rollcall_event_start_timestamp_seconds", "When the open event began.",
			func(e *detector.Event) float64 { return unixSeconds(e.Start) }),
		eventGauge("rollcall_event_brokers_restarted", "Brokers that have gone down in the open event.", brokersRestarted),
		eventBrokerGauge("rollcall_event_broker_away_seconds", "How long a broker has been away in the open event.",
			func(b detector.EventBroker) float64 { return float64(b.Away) }),
		eventBrokerGauge("rollcall_event_broker_catching_up_seconds", "How long a broker has spent catching up in the open event.",
			func(b detector.EventBroker) float64 { return float64(b.CatchingUp) }),
		eventBrokerGauge("rollcall_event_broker_restarts", "How often a broker has gone down in the open event.",
			func(b detector.EventBroker) float64 { return float64(b.Restarts) }),
	}
}

func brokersRestarted(e *detector.Event) (n float64) {
	for _, b := range e.Brokers {
		n += oneIf(b.Restarts > 0)
	}
	return n
}

func eventGauge(name, help string, value func(*detector.Event) float64) family {
	return gauge(name, help, func(s *Snapshot, emit emitter) {
		if s.Event != nil {
			emit(value(s.Event))
		}
	})
}

func eventBrokerGauge(name, help string, value func(detector.EventBroker) float64) family {
	return gauge(name, help, func(s *Snapshot, emit emitter) {
		if s.Event == nil {
			return
		}
		for _, b := range s.Event.Departed() {
			emit(value(b), brokerLabel(b.ID))
		}
	}, "broker")
}

// totalFamilies keep what happens between two scrapes.
func totalFamilies() []family {
	return []family{
		counter("rollcall_restarts_total", "Orderly departures in which the broker stopped.", count(func(s *Snapshot) int { return s.Totals.Restarts })),
		counter("rollcall_crashes_total", "Brokers seen to crash.", count(func(s *Snapshot) int { return s.Totals.Crashes })),
		counter("rollcall_controller_changes_total", "Changes of controller.", count(func(s *Snapshot) int { return s.Totals.ControllerChanges })),
		counter("rollcall_isr_shrinks_total", "Replicas seen to leave an ISR.", count(func(s *Snapshot) int { return s.Totals.ISRShrinks })),
		counter("rollcall_isr_expands_total", "Replicas seen to rejoin an ISR.", count(func(s *Snapshot) int { return s.Totals.ISRExpands })),
		counter("rollcall_events_total", "Events that have ended.",
			countBy(detector.EventKinds(), func(s *Snapshot) map[detector.EventKind]int { return s.Totals.Events }), "kind"),
		counter("rollcall_reasons_total", "Times that a reason began to hold.",
			countBy(detector.Reasons(), func(s *Snapshot) map[detector.Reason]int { return s.Totals.Reasons }), "reason"),
		counter("rollcall_advisories_total", "Times that an advisory began to hold.",
			countBy(detector.Advisories(), func(s *Snapshot) map[detector.Advisory]int { return s.Totals.Advisories }), "advisory"),
	}
}

func count(value func(*Snapshot) int) reader {
	return func(s *Snapshot, emit emitter) { emit(float64(value(s))) }
}

// countBy reads every key, zeros included: increase() misses a series' first sample.
func countBy[Key ~string](keys []Key, counts func(*Snapshot) map[Key]int) reader {
	return func(s *Snapshot, emit emitter) {
		for _, key := range keys {
			emit(float64(counts(s)[key]), string(key))
		}
	}
}
