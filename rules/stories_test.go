package rules_test

import (
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/testtool"
	"rollcall/rules"
)

const (
	second, minute = time.Second, time.Minute

	inProgress = "KafkaRestartInProgress"
	overdue    = "KafkaIncident reason=broker_overdue"
	twoDown    = "KafkaIncident reason=multiple_brokers_down"
	hasty      = "KafkaRiskyOperation advisory=roll_too_fast"
	blind      = "RollcallBlind"
)

var (
	stop, start, kill = (*sim.Cluster).Stop, (*sim.Cluster).Start, (*sim.Cluster).Kill
	impatient         = settings{"ROLLCALL_RESTART_BUDGET": "40s"}
	// With min ISR 1, two brokers down is one reason.
	lax = &sim.Spec{Topics: []sim.Topic{{Name: "orders", Partitions: 6, MinISR: 1}}}
)

func TestAlerts(t *testing.T) {
	for _, s := range slices.Concat(suppressionStories(), incidentStories(), blindStories(), ticketStories()) {
		t.Run(s.name, s.run)
	}
}

// inMidRestart starts instances, and then stops broker 1.
func (st *stage) inMidRestart(more settings, names ...string) (instances []*instance) {
	for _, name := range names {
		instances = append(instances, st.start(name, more))
	}
	st.wait(40 * second)
	st.each(stop, 1)
	st.wait(20 * second)
	return instances
}

func suppressionStories() []story {
	stories := []story{{
		name: "a restart is held, and raises nothing", released: true,
		play: func(st *stage) {
			st.inMidRestart(nil, "a", "b")
			st.inhibiting(inProgress, "KafkaBrokerRestarting broker=1")
			st.each(start, 1)
			st.throughout(inProgress, func() { st.wait(minute) })
			st.wait(minute)
			st.inhibiting()
			st.fired()
		},
	}, {
		name: "a broker's source lasts two minutes more, also from a sidecar whose target has a broker label",
		play: func(st *stage) {
			st.start("a", settings{"ROLLCALL_LINGER": "10m"}).target += `,broker="3"`
			st.inMidRestart(nil)
			st.each(start, 1)
			st.throughout("KafkaBrokerRestarting broker=1", func() { st.wait(2 * minute) })
			st.wait(minute)
			st.inhibiting(inProgress)
		},
	}, {
		name: "one veto ends it", released: true,
		play: func(st *stage) {
			st.start("strict", settings{"ROLLCALL_SUPPRESS_LIMIT": "30s"})
			st.inMidRestart(nil, "a")
			st.inhibiting(inProgress, "KafkaBrokerRestarting broker=1")
			st.wait(25 * second)
			st.inhibiting()
		},
	}, {
		name: "what a newcomer makes of a restart raises nothing, and losing an instance changes nothing", released: true,
		play: func(st *stage) {
			b := st.inMidRestart(nil, "a", "b")[1]
			st.throughout(inProgress, func() {
				b.kill()
				st.wait(minute)
				st.revive(b)
				st.wait(minute)
			})
			st.Want(`group(rollcall_reason{reason="departure_unseen"} == 1)`, "")
			st.fired()
		},
	}, {
		name: "two clusters under one name", released: true,
		play: func(st *stage) {
			st.inMidRestart(nil, "a")
			for step := range 4 {
				st.wait(5 * second)
				st.Add(`rollcall_cluster_info{kafka_cluster="prod",cluster_id="stranger",mode="kraft",job="rollcall",instance="c"}`, "1")
				st.Add(`rollcall_last_step_timestamp_seconds{kafka_cluster="prod",job="rollcall",instance="c"}`, strconv.Itoa(step))
			}
			st.firing("RollcallNameCollision")
			st.inhibiting()
		},
	}}

	// The times are those that docs/alerts.md gives.
	for scrape, release := range map[time.Duration]time.Duration{5 * second: 45 * second, 15 * second: 45 * second, 20 * second: minute, 30 * second: minute, minute: 65 * second} {
		for mishap, befall := range map[string]func(*instance){"dies": (*instance).kill, "hangs": (*instance).hang} {
			stories = append(stories, story{
				name: "the only instance " + mishap + " at scrapes of " + scrape.String(), scrape: scrape, plainOnly: true,
				play: func(st *stage) {
					a := st.inMidRestart(nil, "a")[0]
					st.throughout(inProgress, func() {
						st.wait(scrape)
						a.unscraped = scrape <= 30*second // one failed scrape
						st.wait(scrape)
						a.unscraped = false
						st.wait(2 * scrape)
					})
					befall(a)
					st.WantAt(st.Now()+release, sources)
					st.wait(release)
				},
			})
		}
	}
	return stories
}

func incidentStories() []story {
	// paged returns once broker 1 is overdue.
	paged := func(st *stage, names ...string) []*instance {
		instances := st.inMidRestart(impatient, names...)
		st.wait(35 * second)
		return instances
	}
	return []story{{
		name: "an incident pages once, ends suppression, gains a reason, and resolves whole", spec: lax, released: true,
		play: func(st *stage) {
			paged(st, "a", "b")
			st.firing(overdue)
			st.inhibiting()
			st.throughout(overdue, func() {
				st.wait(6 * minute) // the released rules failed after five, with a label added
				st.each(stop, 2)
				st.wait(30 * second)
				st.each(start, 2)
				st.wait(2 * minute)
			})
			st.firing(overdue, twoDown, hasty)
			st.each(start, 1)
			st.untilWhole()
			st.wait(25 * second)
			st.firing(hasty)
		},
	}, {
		name: "one instance is enough", released: true,
		play: func(st *stage) {
			st.start("patient")
			paged(st, "a")
			st.firing(overdue)
			st.inhibiting()
		},
	}, {
		name: "an incident between two scrapes", scrape: minute, spec: lax, released: true,
		play: func(st *stage) {
			st.start("a")
			st.wait(3 * minute)
			st.each(stop, 1, 2)
			time.Sleep(22 * second)
			st.each(start, 1, 2)
			time.Sleep(38 * second)
			st.scrape()
			st.Want(`group(max_over_time(rollcall_verdict{verdict="incident"}[1h]) == 0)`, "")
			st.firing(twoDown, hasty)
			st.wait(2 * minute)
			st.firing(hasty)
		},
	}, {
		name: "a page outlives a daemon that loses its state", released: true,
		play: func(st *stage) {
			a := paged(st, "a")[0]
			st.throughout(overdue, func() {
				a.kill()
				st.wait(10 * second)
				delete(a.settings, "ROLLCALL_RESTART_BUDGET")
				st.revive(a)
				st.wait(3 * minute)
			})
			st.each(start, 1)
			st.wait(minute)
			st.firing()
			st.fired(overdue)
		},
	}, {
		name: "a page outlives sight", released: true,
		play: func(st *stage) {
			paged(st, "a")
			st.throughout(overdue, func() {
				st.each((*sim.Cluster).CutPath, 2, 3)
				st.wait(4 * minute)
			})
			st.firing(overdue, blind)
		},
	}, {
		name: "an instance that hangs in an incident does not keep open what another has seen end",
		play: func(st *stage) {
			a := paged(st, "a", "b")[0]
			st.wait(minute)
			a.hang()
			st.each(start, 1)
			st.wait(90 * second)
			st.firing()
		},
	}, {
		name: "a page outlives its daemon by more than a day", scrape: minute, evaluation: minute,
		play: func(st *stage) {
			st.start("other", settings{"ROLLCALL_CLUSTER_NAME": "other"})
			a := paged(st, "a")[0]
			st.throughout(overdue, func() {
				a.kill()
				st.wait(5 * minute)
				st.Coast(25 * time.Hour)
			})
		},
	}, {
		name: "a retired cluster is forgotten", options: func(o *rules.Options) { o.Retired = []string{"old.one", "prod"} },
		play: func(st *stage) {
			a := paged(st, "a")[0]
			st.firing(overdue)
			st.start("other", settings{"ROLLCALL_CLUSTER_NAME": "other"})
			a.kill()
			st.wait(4 * minute)
			st.firing("KafkaDegraded reason=departure_unseen kafka_cluster=other")
		},
	}, {
		name: "labels of targets and of the daemon are carried, bar those that differ by instance", spec: lax,
		options: func(o *rules.Options) { o.InstanceLabels = []string{"shard"} },
		play: func(st *stage) {
			const carried = " env=prod team=payments"
			for _, name := range []string{"a", "b"} {
				st.start(name, impatient, settings{"ROLLCALL_LABELS": "team=payments"}).target += `,env="prod",pod="` + name + `",shard="` + name + `"`
			}
			st.inMidRestart(nil)
			st.inhibiting(inProgress+carried, "KafkaBrokerRestarting broker=1"+carried)
			st.each(stop, 2)
			st.wait(40 * second)
			st.instances[0].kill()
			st.instances[1].kill()
			st.wait(130 * second)
			st.firing(overdue+carried, twoDown+carried, hasty+carried, blind+carried)
		},
	}, {
		name: "a label that differs unforeseen doubles no page, and the page keeps its own",
		play: func(st *stage) {
			st.start("a", impatient).target += `,site="a"`
			st.start("b", settings{"ROLLCALL_RESTART_BUDGET": "1m"}).target += `,site="b"`
			paged(st)
			st.wait(30 * second)
			st.instances[0].kill()
			st.wait(2 * minute)
			st.fired(overdue + " site=a")
		},
	}, {
		name: "a fragile topic pages under suppression, and until RollcallBlind takes over", released: true,
		spec: &sim.Spec{Topics: append(sim.Topics(3), sim.Topic{Name: "scratch", Assignment: [][]int32{{1}}})},
		play: func(st *stage) {
			both := st.inMidRestart(nil, "a", "b")
			st.firing("KafkaFragileTopicDown")
			st.inhibiting(inProgress, "KafkaBrokerRestarting broker=1")
			both[0].kill()
			st.each(start, 1)
			st.wait(70 * second)
			st.firing()
			st.each(stop, 1)
			st.wait(20 * second)
			both[1].kill()
			st.throughout("KafkaFragileTopicDown", func() { st.wait(130 * second) })
			st.firing("KafkaFragileTopicDown", blind)
		},
	}}
}

func blindStories() []story {
	cut, restore := (*sim.Cluster).CutPath, (*sim.Cluster).RestorePath
	return []story{{
		name: "blind for a minute and a half, and then for good", released: true,
		play: func(st *stage) {
			st.start("a")
			st.wait(minute)
			st.each(cut, 1, 2, 3)
			st.wait(90 * second)
			st.each(restore, 1, 2, 3)
			st.wait(5 * minute)
			st.fired()
			st.each(cut, 1, 2, 3)
			st.wait(140 * second)
			st.firing(blind)
			st.each(restore, 1, 2, 3)
			st.wait(20 * second)
			st.firing()
		},
	}, {
		name: "blind in spells of 90 s",
		play: func(st *stage) {
			st.start("a")
			st.wait(minute)
			spell := func() {
				st.each(cut, 1, 2, 3)
				st.wait(90 * second)
				st.each(restore, 1, 2, 3)
				st.wait(15 * second)
			}
			spell()
			spell()
			spell()
			st.throughout(blind, func() { spell(); spell() })
		},
	}, {
		name: "dead in spells of 90 s",
		play: func(st *stage) {
			a := st.start("a")
			st.wait(minute)
			spell := func() {
				a.kill()
				st.wait(90 * second)
				st.revive(a)
				st.wait(15 * second)
			}
			spell()
			spell()
			spell()
			spell()
			st.throughout(blind, func() { spell(); spell() })
			st.wait(3 * minute)
			st.firing()
		},
	}, {
		name: "one dead instance of two is nothing, and a hung last one pages", released: true,
		play: func(st *stage) {
			a, b := st.start("a"), st.start("b")
			st.wait(minute)
			a.kill()
			st.wait(3 * minute)
			st.fired()
			b.hang()
			st.wait(160 * second)
			st.firing(blind)
		},
	}, {
		name: "a daemon that is renamed leaves nothing",
		play: func(st *stage) {
			first := st.start("a", settings{"ROLLCALL_CLUSTER_NAME": "kafka"})
			st.wait(20 * second)
			first.kill()
			st.wait(10 * second)
			st.start("b")
			st.wait(4 * minute)
			st.fired()
		},
	}, {
		name: "nor does one whose successor starts first, and is renamed in turn",
		play: func(st *stage) {
			old := st.start("a", settings{"ROLLCALL_CLUSTER_NAME": "kafka"})
			for _, name := range []string{"kafka-prod", "prod"} {
				st.wait(3 * minute)
				next := st.start(name, settings{"ROLLCALL_CLUSTER_NAME": name})
				st.wait(40 * second)
				old.kill()
				old = next
			}
			st.wait(4 * minute)
			st.fired()
		},
	}, {
		name: "a dead daemon pages, though another cluster was formatted with the same id", released: true,
		play: func(st *stage) {
			st.start("twin", settings{"ROLLCALL_CLUSTER_NAME": "staging"})
			a := st.start("a")
			st.wait(80 * second)
			a.kill()
			st.wait(135 * second)
			st.throughout(blind, func() { st.wait(5 * minute) })
		},
	}, {
		name: "a cluster that leaves a clusters file is not missed, and ends its page",
		play: func(st *stage) {
			st.start("other", settings{"ROLLCALL_CLUSTER_NAME": "other"})
			a := st.start("a", settings{"ROLLCALL_BROKERS": "127.0.0.1:1"})
			st.wait(135 * second)
			st.firing(blind)
			a.kill()
			st.announceRemoval()
			st.firing()
			st.wait(5 * minute)
			st.Coast(62 * minute)
			st.firing()
		},
	}, {
		name: "a cluster that has moved to another daemon pages when that one dies",
		play: func(st *stage) {
			st.start("other", settings{"ROLLCALL_CLUSTER_NAME": "other"})
			a := st.start("a")
			st.announceRemoval()
			st.wait(6 * minute)
			a.kill()
			st.wait(135 * second)
			st.firing(blind)
		},
	}, {
		name: "a daemon that never saw its cluster pages, and still does once it is dead", released: true,
		play: func(st *stage) {
			st.start("other", settings{"ROLLCALL_CLUSTER_NAME": "other"})
			a := st.start("a", settings{"ROLLCALL_BROKERS": "127.0.0.1:1"})
			st.wait(135 * second)
			st.throughout(blind, func() {
				a.kill()
				st.wait(6 * minute)
			})
		},
	}, {
		name: "it is shown no topics", spec: &sim.Spec{}, released: true,
		play: func(st *stage) {
			st.start("a")
			st.wait(130 * second)
			st.firing(blind)
		},
	}, {
		name: "nothing was ever scraped", released: true,
		play: func(st *stage) {
			st.wait(130 * second)
			st.firing(blind + " kafka_cluster=")
		},
	}, {
		name: "an expected cluster was never scraped", options: func(o *rules.Options) { o.Expected = []string{"prod", "billing"} },
		play: func(st *stage) {
			st.start("a")
			st.wait(130 * second)
			st.fired(blind + " kafka_cluster=billing")
		},
	}}
}

func ticketStories() []story {
	const crashed = "KafkaDegraded reason=broker_crashed"
	return []story{{
		name: "a crash that heals between two scrapes", scrape: minute,
		play: func(st *stage) {
			st.start("a")
			st.wait(3 * minute)
			st.each(kill, 2)
			time.Sleep(15 * second)
			st.each(start, 2)
			time.Sleep(45 * second)
			st.scrape()
			st.firing(crashed)
			st.wait(6 * minute)
			st.firing()
		},
	}, {
		name: "a newcomer is believed when nothing is suppressed", released: true,
		play: func(st *stage) {
			st.each(stop, 1)
			time.Sleep(20 * second)
			st.start("a")
			st.wait(30 * second)
			st.firing("KafkaDegraded reason=departure_unseen")
		},
	}, {
		name: "an advisory under suppression takes an instance that saw the restart begin", released: true,
		play: func(st *stage) {
			st.inMidRestart(nil, "a")
			newcomer := func() {
				st.wait(5 * second)
				st.Add(`rollcall_alert{alert="KafkaRiskyOperation",advisory="roll_too_fast",kafka_cluster="prod",job="rollcall",instance="b"}`, "1")
				st.Add(`rollcall_settled{kafka_cluster="prod",job="rollcall",instance="b"}`, "0")
			}
			newcomer()
			newcomer()
			st.Do(func(c *sim.Cluster) { c.SetMinISR("orders", 1) })
			for range 8 {
				newcomer()
			}
			st.fired("KafkaRiskyOperation advisory=min_isr_lowered")
		},
	}, {
		name: "a controller that restarts is nothing, and one that stays down is a ticket", released: true,
		play: func(st *stage) {
			st.start("a")
			st.wait(minute)
			st.each((*sim.Cluster).StopController, 1003)
			st.wait(4 * minute)
			st.each((*sim.Cluster).StartController, 1003)
			st.wait(30 * second)
			st.each((*sim.Cluster).StopController, 1002)
			st.wait(4 * minute)
			st.fired()
			st.wait(90 * second)
			st.firing("KafkaRiskyOperation advisory=quorum_voter_down")
		},
	}, {
		name: "the state directory cannot be written",
		play: func(st *stage) {
			file := filepath.Join(st.t.TempDir(), "file")
			testtool.Must(st.t, os.WriteFile(file, nil, 0o600))
			st.start("a", settings{"ROLLCALL_STATE_DIR": filepath.Join(file, "state")})
			st.wait(45 * second)
			st.firing("RollcallDegraded problem=state_unwritable")
		},
	}, {
		name: "evidence is denied",
		play: func(st *stage) {
			st.Deny(kmsg.DescribeConfigs)
			st.start("a")
			st.wait(45 * second)
			st.firing("RollcallDegraded problem=topic_configs_denied")
		},
	}, {
		name: "a problem of the wiring must last, and outlives a restart of the daemon",
		play: func(st *stage) {
			const broken = "RollcallWiringBroken problem=harm_held"
			a := st.start("a")
			finds := func(value string, length time.Duration) {
				for range length / st.Interval {
					st.wait(st.Interval)
					st.Add(`rollcall_alert{alert="RollcallWiringBroken",problem="harm_held",kafka_cluster="prod",`+a.target+"}", value)
				}
			}
			finds("1", 20*second)
			finds("0", 20*second)
			st.fired()
			finds("1", 40*second)
			st.throughout(broken, func() {
				a.kill()
				st.revive(a)
				finds("0", 2*minute)
				finds("1", 2*minute)
			})
			finds("0", 10*second)
			st.firing()
		},
	}}
}
