package metrics

import "rollcall/detector"

type cluster = detector.Cluster

// clusterFamilies are absent while blind, but for the cluster's id.
func clusterFamilies() []family {
	return []family{
		gauge("rollcall_cluster_info", "The cluster that last answered.", readClusterInfo, "cluster_id", "mode"),
		figure("rollcall_brokers_listed", "Brokers that Metadata lists.", func(c *cluster) int { return c.BrokersListed }),
		figure("rollcall_brokers_expected", "Brokers that are listed or hold replicas.", func(c *cluster) int { return c.BrokersExpected }),
		figure("rollcall_controller_id", "The active controller; -1 if there is none or it is unknown.", func(c *cluster) int { return int(c.Controller) }),
		gauge("rollcall_quorum_voters", "Voters in the KRaft quorum.", quorum(func(c *cluster) int { return len(c.Voters) })),
		gauge("rollcall_quorum_voters_down", "Voters that have stopped fetching.", quorum(func(c *cluster) int { return len(c.VotersDown) })),
		gauge("rollcall_whole", "1 while no replica is missing and every replica holder is listed.",
			sighted(func(c *cluster, emit emitter) { emit(oneIf(c.Whole)) })),
		gauge("rollcall_writes_safe", "1 while acks=all writes succeed, fragile and ignored topics aside.",
			sighted(func(c *cluster, emit emitter) { emit(oneIf(c.WritesSafe)) })),
		gauge("rollcall_min_isr_margin", "In-sync replicas that the worst partition can lose before writes fail.", sighted(readMargin)),

		figure("rollcall_partitions", "Partitions.", func(c *cluster) int { return c.Partitions }),
		figure("rollcall_under_replicated_partitions", "Partitions with a missing replica.", func(c *cluster) int { return c.UnderReplicated }),
		figure("rollcall_at_min_isr_partitions", "Partitions with exactly min ISR in sync.", func(c *cluster) int { return c.AtMinISR }),
		figure("rollcall_under_min_isr_partitions", "Partitions with a leader and fewer than min ISR in sync.", func(c *cluster) int { return c.UnderMinISR }),
		figure("rollcall_offline_partitions", "Partitions with no leader.", func(c *cluster) int { return c.Offline }),
		figure("rollcall_fragile_partitions", "Partitions with no more replicas than min ISR.", func(c *cluster) int { return c.Fragile }),
		figure("rollcall_fragile_down_partitions", "Fragile partitions that a restart has taken down.", func(c *cluster) int { return c.FragileDown }),
		figure("rollcall_leader_imbalance_partitions", "Partitions led by another than their preferred leader.", func(c *cluster) int { return c.LeaderImbalance }),
		figure("rollcall_reassigning_partitions", "Partitions that are being moved.", func(c *cluster) int { return c.Reassigning }),

		figure("rollcall_observers_assigned", "Confluent observer replicas.", func(c *cluster) int { return c.Observers.Assigned }),
		figure("rollcall_observers_available", "Observers on a listed broker and not offline.", func(c *cluster) int { return c.Observers.Available }),
		figure("rollcall_observers_promoted", "Observers that are in their ISR.", func(c *cluster) int { return c.Observers.Promoted }),
		gauge("rollcall_observer_lag_offsets", "How far the measured observers are behind their leaders, in all.",
			sighted(func(c *cluster, emit emitter) { emit(float64(c.Observers.LagOffsets)) })),
	}
}

// topicFamilies name only a capped number of topics.
func topicFamilies() []family {
	return []family{
		figure("rollcall_topics", "Topics.", func(c *cluster) int { return c.Topics }),
		figure("rollcall_min_isr_assumed_topics", "Topics whose min ISR could not be read.", func(c *cluster) int { return c.MinISRAssumed }),
		figure("rollcall_hidden_topics", "Topics on disk that rollcall may not describe.", func(c *cluster) int { return c.HiddenTopics }),
		gauge("rollcall_weak_topics", "Topics with a weakness that a restart would find out.", sighted(readWeakTopics), "weakness"),
		gauge("rollcall_fragile_topic_info", "Names topics that go down in every restart.", sighted(readFragileTopics), "topic"),
		gauge("rollcall_harmed_topic_partitions", "A topic's partitions that take no acks=all writes.", sighted(readHarm), "topic", "harm", "excuse"),
	}
}

func sighted(read func(*cluster, emitter)) reader {
	return func(s *Snapshot, emit emitter) {
		if s.Cluster != nil {
			read(s.Cluster, emit)
		}
	}
}

func figure(name, help string, value func(*cluster) int) family {
	return gauge(name, help, sighted(func(c *cluster, emit emitter) { emit(float64(value(c))) }))
}

func quorum(value func(*cluster) int) reader {
	return sighted(func(c *cluster, emit emitter) {
		if len(c.Voters) > 0 {
			emit(float64(value(c)))
		}
	})
}

func readClusterInfo(s *Snapshot, emit emitter) {
	switch {
	case s.Cluster != nil:
		emit(1, s.ClusterID, string(s.Cluster.Mode))
	case s.ClusterID != "":
		emit(1, s.ClusterID, "")
	}
}

func readMargin(c *cluster, emit emitter) {
	if c.MinISRMargin != nil {
		emit(float64(*c.MinISRMargin))
	}
}

func readWeakTopics(c *cluster, emit emitter) {
	topics := map[detector.WeaknessKind]int{}
	for _, w := range c.Weaknesses {
		topics[w.Kind]++
	}
	for _, kind := range detector.WeaknessKinds() {
		emit(float64(topics[kind]), string(kind))
	}
}

func readFragileTopics(c *cluster, emit emitter) {
	for _, topic := range c.FragileTopics {
		emit(1, topic)
	}
}

func readHarm(c *cluster, emit emitter) {
	for _, h := range c.Harmed {
		if h.Offline > 0 {
			emit(float64(h.Offline), h.Topic, "offline", string(h.Excuse))
		}
		if h.UnderMinISR > 0 {
			emit(float64(h.UnderMinISR), h.Topic, "under_min_isr", string(h.Excuse))
		}
	}
}
