package audit

import (
	"fmt"
	"slices"
	"strings"

	"rollcall/detector"
	"rollcall/internal/check"
	"rollcall/internal/report"
)

func (s Subject) notReady() (Finding, bool) {
	f := Finding{
		Kind: NotReady, Severity: Risk, Sentence: "The cluster is not ready for a roll now. " + s.Summary,
		Fix: "Put that right first. rollcall check --wait 30m says when the cluster is whole.",
	}
	if margin := s.Cluster.MinISRMargin; margin != nil && *margin <= 0 {
		f.Severity = StopsWrites
	}
	if len(s.Reasons) > 0 {
		f.Brokers = s.Reasons[0].Brokers
	}
	return f, s.Verdict != detector.Healthy || f.Severity == StopsWrites
}

func (s Subject) noSpareVoter() (Finding, bool) {
	voters, down := len(s.Cluster.Voters), s.Cluster.VotersDown
	f := Finding{
		Kind: NoSpareVoter, Severity: Risk, Brokers: down, Fix: "Run three or five controllers.",
		Sentence: fmt.Sprintf("The quorum has %s and none to spare: while one restarts, no leader can be elected.", report.Count(voters, "voter")),
	}
	if len(down) > 0 {
		f.Fix = "Bring back the voters that are down: " + report.IDs(down) + "."
	}
	return f, voters > 0 && voters-len(down)-1 <= voters/2
}

// racks lists the named racks of the brokers that match.
func (s Subject) racks(match func(detector.Broker) bool) (racks []string) {
	for _, b := range s.Brokers {
		if b.Rack != "" && match(b) {
			racks = append(racks, b.Rack)
		}
	}
	slices.Sort(racks)
	return slices.Compact(racks)
}

func anyBroker(detector.Broker) bool { return true }

func (s Subject) fewRacks() (Finding, bool) {
	racks := s.racks(anyBroker)
	f := Finding{
		Kind: FewRacks, Severity: Risk, Fix: "Spread the brokers over three racks or zones, and set broker.rack on each.",
		Sentence: fmt.Sprintf("The brokers are in %s (%s), so losing one can take a partition under min ISR.", report.Count(len(racks), "rack"), strings.Join(racks, ", ")),
	}
	if len(racks) == 0 {
		f.Sentence = "No broker names a rack, so Kafka cannot keep a partition's replicas apart."
	}
	return f, len(racks) < 3
}

// bootstrapBrokers is nil if an address is no broker's own, as a load balancer's is not.
func (s Subject) bootstrapBrokers() (ids []detector.BrokerID) {
	for _, address := range s.Bootstrap {
		matches := check.BrokersAt(address, s.Brokers)
		if len(matches) == 0 {
			return nil
		}
		ids = append(ids, matches...)
	}
	return ids
}

func (s Subject) bootstrapMissesRack() (Finding, bool) {
	named := s.bootstrapBrokers()
	covered := s.racks(func(b detector.Broker) bool { return slices.Contains(named, b.ID) })
	missed := s.racks(func(b detector.Broker) bool { return !slices.Contains(covered, b.Rack) })
	f := Finding{
		Kind: BootstrapMissesRack, Severity: Risk, Fix: "Name a broker from each rack, in ROLLCALL_BROKERS and in your clients.",
		Sentence: "The bootstrap list has no broker in " + strings.Join(missed, ", ") + ". A client with this list cannot start while the brokers on it are down.",
	}
	if len(missed) == 0 && len(named) == 1 && len(s.Brokers) > 1 {
		f.Sentence = "The bootstrap list has only " + report.Brokers(named) + ". A client with this list cannot start while that broker restarts."
		return f, true
	}
	return f, len(named) > 0 && len(missed) > 0
}

func (s Subject) leaderImbalance() (Finding, bool) {
	c := s.Cluster
	return Finding{
		Kind: LeaderImbalance, Severity: Note,
		Sentence: fmt.Sprintf("The preferred leader does not lead %d of %s, so some brokers carry more than their share.", c.LeaderImbalance, report.Count(c.Partitions, "partition")),
		Fix:      "Run kafka-leader-election.sh --election-type preferred --all-topic-partitions.",
	}, c.LeaderImbalance > 0
}

func (s Subject) unseen() []string {
	unseen := []string{
		"CPU should be under 60% before a roll, and under 70% before a reassignment. Look at node_cpu_seconds_total or, on MSK, CpuUser plus CpuSystem.",
		"Clients need acks=all, retries, and a delivery.timeout.ms that outlasts an election. Look at each producer's configuration.",
	}
	if s.bootstrapBrokers() == nil {
		unseen = append(unseen, "Which brokers the bootstrap list leads to: it has a name that no broker advertises. Check that it reaches every rack.")
	}
	if ids := s.brokersWhere(func(b detector.Broker) bool { return fullest(b) < 0 }); len(ids) > 0 {
		unseen = append(unseen, "Disk headroom on "+report.Brokers(ids)+", which takes Kafka 3.3 and Describe on the cluster. Look at df or, on MSK, KafkaDataLogsDiskUsed.")
	}
	if ids := s.brokersWhere(func(b detector.Broker) bool { _, known := s.settingsOf(b); return !known }); len(ids) > 0 {
		unseen = append(unseen, "Recovery threads and throttles on "+report.Brokers(ids)+", which take DescribeConfigs on the cluster. Look at kafka-configs.sh --describe --all.")
	}
	if s.Cluster.Mode == detector.ZooKeeper {
		unseen = append(unseen, "Whether ZooKeeper has a server to spare. Look at its mntr command.")
	} else if len(s.Cluster.Voters) == 0 {
		unseen = append(unseen, "The controller quorum, which takes Describe on the cluster. Look at kafka-metadata-quorum.sh describe --status.")
	}
	return unseen
}
