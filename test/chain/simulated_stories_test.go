//go:build alerts

package chain_test

import (
	"slices"
	"testing"
	"time"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/rollcalltest"
)

func simulatedStories() []story {
	return slices.Concat(harmlessStories(), ticketStories(), incidentStories(), blindStories())
}

func roll(t *testing.T, st stage) {
	for broker := range int32(3) {
		st.restart(t, broker+1, func() {})
	}
}

func harmlessStories() []story {
	return []story{
		{name: "a roll at 15 s scrapes", scrape: 15 * time.Second, instances: 2, play: roll},
		{name: "a roll at 30 s scrapes", scrape: 30 * time.Second, play: roll},
		{name: `a roll of "ZooKeeper" <ü> \ {{.}}`, spec: sim.Spec{ZooKeeper: true}, play: roll},
		{name: "a roll of combined nodes", spec: sim.Spec{Voters: []int32{1, 2, 3}}, instances: 2, play: roll},
		{name: "a roll of the controllers", play: func(t *testing.T, st stage) {
			for _, id := range []int32{1001, 1002, 1003} {
				st.each((*sim.Cluster).StopController, id)
				outlastAFlush()
				st.each((*sim.Cluster).StartController, id)
				time.Sleep(5 * time.Second)
			}
			st.await(t, 0, `rollcall_advisories_total{ARM,advisory="quorum_voter_down"} > 0`)
		}},
		{name: "one instance of two is replaced in mid-restart", instances: 2, play: func(t *testing.T, st stage) {
			st.restart(t, 1, func() {
				st.daemons[0].Kill(t)
				st.daemons[0].Start(t)
				st.await(t, patience, `rollcall_reason{ARM,reason="departure_unseen"} == 1`)
			})
		}},
		{name: "one instance of two sleeps through a restart", instances: 2, play: func(t *testing.T, st stage) {
			st.restart(t, 1, func() { st.daemons[0].Freeze(t) })
			st.restart(t, 2, func() { st.daemons[0].Thaw(t) })
		}},
	}
}

func ticketStories() []story {
	return []story{{
		name: "a crash heals between two scrapes", scrape: time.Minute,
		tickets: []string{"broker_crashed"}, stock: stockMayBeSent,
		play: func(t *testing.T, st stage) {
			st.awaitScrape(t)
			st.each((*sim.Cluster).Kill, 2)
			st.until(t, "a crash", func(c *sim.Cluster) bool { return !c.Listed(2) })
			st.start(t, 2)
			st.awaitSent(t, promtest.Firing, "KafkaDegraded")
			st.wantUnscraped(t, `rollcall_reason{ARM,reason="broker_crashed"}`)
		},
	}, {
		name: "min ISR is lowered in mid-restart", tickets: []string{"min_isr_lowered"},
		play: func(t *testing.T, st stage) {
			st.restart(t, 1, func() {
				st.Do(func(c *sim.Cluster) { c.SetMinISR("topic-0000", 1) })
				st.wantToSay(t, "KafkaRiskyOperation", "was lowered")
			})
		},
	}, {
		name: "a follower lags during the linger", settings: rollcalltest.Settings{"ROLLCALL_LINGER": "3m"},
		tickets: []string{"replicas_lagging"}, stock: stockSent,
		spec: sim.Spec{Topics: []sim.Topic{{Name: topic, Assignment: [][]int32{{1, 2, 3}, {2, 1, 3}}}}},
		play: func(t *testing.T, st stage) {
			st.stop(t, 1)
			st.start(t, 1)
			st.each((*sim.Cluster).StallFetcher, 3)
			st.wantToSay(t, "KafkaDegraded", `Brokers: 3\.`)
			st.awaitSent(t, promtest.Firing, underReplicated)
			st.each((*sim.Cluster).ResumeFetcher, 3)
		},
	}, {
		name: "two clusters share a name", stranger: true, tickets: []string{"RollcallNameCollision"}, stock: stockSent,
		play: func(t *testing.T, st stage) {
			st.stop(t, 1)
			st.wantToSay(t, "RollcallNameCollision", "cluster id stranger")
			st.awaitStockAlerts(t)
			st.start(t, 1)
			st.daemons[1].Stop(t)
		},
	}}
}

// briefHarm stops two brokers, and starts them as soon as rollcall calls it an incident.
func briefHarm(t *testing.T, st stage) {
	st.awaitScrape(t)
	st.stop(t, 1, 2)
	st.daemons[0].Eventually(t, time.Now(), patience, rollcalltest.Reason("multiple_brokers_down"))
	st.start(t, 1, 2)
	st.awaitSent(t, promtest.Firing, "KafkaIncident")
}

func incidentStories() []story {
	const over = "resolved KafkaIncident"
	// With min ISR 1, two brokers down is one reason.
	lax := sim.Spec{Topics: []sim.Topic{{Name: topic, Partitions: 6, MinISR: 1}}}
	twoDown := []string{"KafkaIncident multiple_brokers_down", over}
	hasty := []string{"roll_too_fast"}
	overdue := rollcalltest.Settings{"ROLLCALL_RESTART_BUDGET": "30s"}
	return []story{{
		name: "the briefest incident", spec: lax, pages: twoDown, tickets: hasty, stock: stockMayBeSent, play: briefHarm,
	}, {
		name: "an incident between two scrapes", scrape: time.Minute, spec: lax, pages: twoDown, tickets: hasty, stock: stockMayBeSent,
		play: func(t *testing.T, st stage) {
			st.await(t, patience, "count_over_time(rollcall_up{ARM}[1h]) > 2")
			briefHarm(t, st)
			st.wantToSay(t, "KafkaIncident", "may be over already")
			st.wantUnscraped(t, `rollcall_verdict{ARM,verdict="incident"}`)
		},
	}, {
		name: "an incident worsens", instances: 2, spec: lax, settings: overdue, tickets: hasty, stock: stockSent,
		pages: []string{"KafkaIncident broker_overdue", "KafkaIncident multiple_brokers_down", over, over},
		play: func(t *testing.T, st stage) {
			st.stop(t, 1)
			st.awaitStockAlerts(t)
			st.awaitSent(t, promtest.Firing, "KafkaIncident")
			st.stop(t, 2)
			st.daemons[0].Eventually(t, time.Now(), patience, rollcalltest.Reason("multiple_brokers_down"))
			st.start(t, 1, 2)
		},
	}, {
		name: "rollcall loses its state in an incident", pages: []string{"KafkaIncident broker_unreachable", over},
		play: func(t *testing.T, st stage) {
			st.each((*sim.Cluster).CutPath, 2)
			st.wantToSay(t, "KafkaIncident", `Brokers: 2 \(silent since`)
			st.daemons[0].Kill(t)
			restarted := st.daemons[0].Start(t)
			st.daemons[0].Eventually(t, restarted, patience, rollcalltest.Verdict("incident"))
			outlastAFlush()
			st.each((*sim.Cluster).RestorePath, 2)
		},
	}, {
		name: "the quorum is lost in mid-restart", pages: []string{"KafkaIncident no_controller", over}, stock: stockSent,
		play: func(t *testing.T, st stage) {
			st.restart(t, 1, func() {
				harm := time.Now()
				st.Do((*sim.Cluster).LoseQuorum)
				st.wantPage(t, harm, "no controller")
				st.awaitStockAlerts(t)
				st.Do((*sim.Cluster).RestoreQuorum)
			})
		},
	}, {
		name:  "a restart stops a fragile topic",
		spec:  sim.Spec{Topics: append(sim.Topics(6), sim.Topic{Name: "scratch", Assignment: [][]int32{{1}}})},
		pages: []string{"KafkaFragileTopicDown", "resolved KafkaFragileTopicDown"},
		play: func(t *testing.T, st stage) {
			st.restart(t, 1, func() {
				st.wantToSay(t, "KafkaFragileTopicDown", `Partitions: 1\.`, `Topics: scratch\.`, `Brokers: 1 \(.+ since `)
			})
		},
	}}
}

func blindStories() []story {
	blind := []string{"RollcallBlind", "resolved RollcallBlind"}
	return []story{{
		name: "every broker dies at once", instances: 2, pages: blind, stock: stockMayBeSent,
		play: func(t *testing.T, st stage) {
			st.each((*sim.Cluster).Kill, 1, 2, 3)
			st.wantToSay(t, "RollcallBlind", "unreachable")
			st.start(t, 1, 2, 3)
		},
	}, {
		name: "rollcall freezes in mid-restart, at 30 s scrapes", scrape: 30 * time.Second, pages: blind, stock: stockSent,
		play: func(t *testing.T, st stage) {
			st.stop(t, 1)
			st.awaitHeld(t)
			st.daemons[0].Freeze(t)
			st.await(t, time.Minute, "absent(kafka_cluster:rollcall_suppress:agreed{ARM})")
			st.awaitStockAlerts(t)
			st.wantToSay(t, "RollcallBlind", "Every instance is gone")
			st.start(t, 1)
			st.daemons[0].Thaw(t)
		},
	}}
}
