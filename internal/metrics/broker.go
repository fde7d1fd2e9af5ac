package metrics

import (
	"strconv"

	"rollcall/detector"
)

type broker = detector.Broker

// brokerFamilies have series for each expected broker, and none while blind.
func brokerFamilies() []family {
	return []family{
		perBroker("rollcall_broker_info", "Where a broker was last listed.", readBrokerInfo, "host", "port", "rack"),
		perBroker("rollcall_broker_state", "1 for what a broker is doing.", readBrokerState, "state"),
		perBroker("rollcall_broker_state_since_timestamp_seconds", "When a broker entered its state.",
			func(b *broker, emit emitter) { emit(unixSeconds(b.Since)) }),
		perBroker("rollcall_broker_departure", "1 for how a broker left, until it is whole again.", readDeparture, "departure"),
		perBroker("rollcall_broker_safe_to_restart", "1 while restarting a broker would stop no writes.",
			func(b *broker, emit emitter) { emit(oneIf(b.SafeToRestart)) }),
		perBroker("rollcall_broker_leaders", "Partitions that a broker leads.",
			func(b *broker, emit emitter) { emit(float64(b.Leaders)) }),
		perBroker("rollcall_broker_replicas", "Replicas assigned to a broker.",
			func(b *broker, emit emitter) { emit(float64(b.Replicas)) }),
		perBroker("rollcall_broker_missing_replicas", "A broker's replicas that are outside their ISRs.",
			func(b *broker, emit emitter) { emit(float64(b.MissingReplicas)) }),
		perBroker("rollcall_broker_lag_offsets", "How far a broker's missing replicas are behind their leaders.", readLag),
		perBroker("rollcall_broker_catchup_estimate_seconds", "Time left to catch up, at the recent rate.",
			ifKnown(func(b *broker) detector.Seconds { return b.CatchupEstimate })),
		perBroker("rollcall_broker_probe_latency_seconds", "How long a broker took to answer the latest probe.",
			ifKnown(func(b *broker) detector.Seconds { return b.ProbeLatency })),
		perBroker("rollcall_broker_disk_free_ratio", "The free share of a broker's fullest log directory.", readDiskFree),
		perBroker("rollcall_broker_offline_log_dirs", "A broker's log directories that have failed.", readOfflineDirs),
	}
}

func perBroker(name, help string, read func(*broker, emitter), labels ...string) family {
	return gauge(name, help, func(s *Snapshot, emit emitter) {
		var id string
		var withID []string
		emitWithID := func(value float64, labelValues ...string) {
			withID = append(append(withID[:0], labelValues...), id)
			emit(value, withID...)
		}
		for i := range s.Brokers {
			id = brokerLabel(s.Brokers[i].ID)
			read(&s.Brokers[i], emitWithID)
		}
	}, append(labels, "broker")...)
}

func ifKnown(value func(*broker) detector.Seconds) func(*broker, emitter) {
	return func(b *broker, emit emitter) {
		if seconds := value(b); seconds > 0 {
			emit(float64(seconds))
		}
	}
}

func readBrokerInfo(b *broker, emit emitter) {
	port := ""
	if b.Port != 0 {
		port = strconv.Itoa(int(b.Port))
	}
	emit(1, b.Host, port, b.Rack)
}

func readBrokerState(b *broker, emit emitter) {
	for _, state := range detector.BrokerStates() {
		emit(oneIf(b.State == state), string(state))
	}
}

func readDeparture(b *broker, emit emitter) {
	for _, departure := range []detector.Departure{detector.Orderly, detector.Crash, detector.Unseen} {
		emit(oneIf(b.Departure == departure), string(departure))
	}
}

func readLag(b *broker, emit emitter) {
	if b.LagOffsets != nil {
		emit(float64(*b.LagOffsets))
	}
}

func readDiskFree(b *broker, emit emitter) {
	least, known := 1.0, false
	for _, dir := range b.LogDirs {
		if !dir.Offline && dir.TotalBytes > 0 {
			least, known = min(least, float64(dir.UsableBytes)/float64(dir.TotalBytes)), true
		}
	}
	if known {
		emit(least)
	}
}

func readOfflineDirs(b *broker, emit emitter) {
	offline := 0.0
	for _, dir := range b.LogDirs {
		offline += oneIf(dir.Offline)
	}
	if len(b.LogDirs) > 0 {
		emit(offline)
	}
}
