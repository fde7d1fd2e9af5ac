package campaign

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/sim"
)

// A history is one seed's cluster, what is done to it, and how it is judged.
type history struct {
	rng     *rand.Rand
	cluster *sim.Cluster
	budgets detector.Config
	watcher *watcher
	oracle  *oracle

	nextRound          time.Duration
	rounds             int
	topics             int // created so far
	restarts           [maxBrokers + 1]int
	away               [maxBrokers + 1]time.Duration // in restarts that may share a budget
	crashed            bool
	stoppedAt, movedAt time.Duration // the latest stop, and the end of the latest reassignment
	retired            []int32
	timeline           []string
	lastSaid           string
	verbose            bool
}

// play runs a history to its end, or to the oracle's first objection.
func play(seed uint64, collect func(*sim.Cluster, conditions) collection, verbose bool) *history {
	h := &history{rng: rand.New(rand.NewPCG(seed, 0)), verbose: verbose, stoppedAt: longAgo, movedAt: longAgo}
	h.budgets = h.drawBudgets()
	withCanary := seed%2 == 0
	h.cluster = sim.New(h.drawSpec(withCanary))
	under := h.drawConditions(seed)
	under.canary = withCanary
	h.watcher = newWatcher(h.cluster, under, collect(h.cluster, under), h.budgets)
	defer h.watcher.collection.stop()
	h.oracle = newOracle(h.cluster, h.budgets, under)
	h.describe(under)
	h.wait(h.between(3*time.Second, 8*time.Second))

	harmless := h.chance(0.5)
	for range h.rng.IntN(2) + count(harmless) {
		h.run(harmlessEpisodes())
	}
	// The operator draws apart, so that a history without declarations is what its seed always gave.
	switch operator := rand.New(rand.NewPCG(seed, 2)); {
	case operator.IntN(5) > 0:
	case harmless:
		h.diskSwap()
	default:
		h.declareAnything(operator)
	}
	if !harmless {
		h.oracle.harmless = false
		h.run(harmfulEpisodes())
	}
	if h.chance(0.25) {
		h.note("everything is repaired")
		h.repair()
		recovery := h.budgets.Linger + 2*h.budgets.Confirm + 4*h.budgets.PollInterval
		h.wait(recovery)
		// A fault that has come and gone is expected back for up to two minutes.
		if end := h.cluster.Now() + 2*time.Minute; h.oracle.pagesForClients() {
			h.until(func() bool { return !h.oracle.pagesForClients() || h.cluster.Now() >= end })
			h.wait(recovery)
		}
		h.oracle.wantHealthy()
	}
	return h
}

// drawBudgets mostly shortens the defaults, since a round costs the same
// however little happens in it.
func (h *history) drawBudgets() detector.Config {
	budgets := detector.DefaultConfig()
	budgets.RackRolls = h.chance(0.15)
	if h.chance(0.005) {
		return budgets
	}
	budgets.PollInterval = pick(h, 2*time.Second, 5*time.Second, 5*time.Second)
	budgets.RestartBudget, budgets.CrashBudget = 75*time.Second, 50*time.Second
	budgets.UnreachableBudget, budgets.StallBudget = 40*time.Second, 40*time.Second
	budgets.CatchupBudget, budgets.SuppressLimit, budgets.Linger = time.Minute, 5*time.Minute, 40*time.Second
	return budgets
}

func (h *history) drawSpec(withCanary bool) sim.Spec {
	spec := sim.Spec{
		Brokers: pick(h, 1, 2, 3, 3, 3, 3, 3, 3, 4, 4, 5, 6),
		Version: pick(h, sim.Version{Major: 3, Minor: 6}, sim.Version{Major: 3, Minor: 9}, sim.Version{Major: 4, Minor: 3}),
		Timing: sim.Timing{
			Drain:     h.between(2*time.Second, 4*time.Second),
			Session:   h.between(8*time.Second, 10*time.Second),
			Boot:      h.between(3*time.Second, 7*time.Second),
			Rebalance: h.between(20*time.Second, 5*time.Minute),
			CatchUp:   float64(3 + h.rng.IntN(20)),
		},
	}
	if h.chance(0.04) {
		spec.Brokers = 7 + h.rng.IntN(24)
	}
	if h.chance(0.5) || h.budgets.RackRolls {
		spec.Racks = []string{"a", "b", "c"}
	}
	switch {
	case h.chance(0.3):
		spec.ZooKeeper, spec.Version = true, pick(h, sim.Version{Major: 2, Minor: 8}, sim.Version{Major: 3, Minor: 9})
		spec.Timing.Session = h.between(14*time.Second, 17*time.Second)
	case spec.Brokers >= 3 && h.chance(0.4):
		spec.Voters = []int32{1, 2, 3}
	}
	spec.Topics = h.drawTopics(spec.Brokers, withCanary)
	if spec.Confluent = spec.Brokers >= 4 && h.chance(0.2); spec.Confluent {
		spec.Topics = append(spec.Topics, sim.Topic{Name: "stretched", Partitions: 2, Replicas: 4, Placement: sim.Placement{
			Replicas: []sim.RackCount{{Count: 3}}, Observers: []sim.RackCount{{Count: 1}}, Policy: sim.UnderReplicated,
		}})
	}
	return spec
}

func (h *history) drawConditions(seed uint64) conditions {
	under := conditions{seed: seed, pollInterval: h.budgets.PollInterval, path: &path{}, declared: &declarations{}}
	for _, kind := range detector.EvidenceKinds() {
		// Only a topic's settings tell an observer from a replica that is stuck.
		if needed := kind == detector.EvidenceTopicConfigs && h.cluster.Spec().Confluent; h.chance(0.08) && !needed {
			under.denied = append(under.denied, kind)
		}
	}
	if h.chance(0.3) {
		under.lossRate = 0.05
	}
	return under
}

// drawTopics gives every broker a busy, replicated partition in each of its
// two log directories, where the cluster is large enough.
func (h *history) drawTopics(brokers int, withCanary bool) []sim.Topic {
	topics := []sim.Topic{{Name: "orders", Partitions: brokers + brokers%2}}
	if h.chance(0.3) {
		topics = append(topics, sim.Topic{Name: "idle", Partitions: 2, Idle: true})
	}
	if h.chance(0.3) {
		topics = append(topics, sim.Topic{Name: "scratch", Partitions: 2, Replicas: 1})
	}
	if brokers >= 2 && h.chance(0.3) {
		topics = append(topics, sim.Topic{Name: "pairs", Partitions: 2, Replicas: 2, MinISR: 1})
	}
	if brokers >= 3 && (h.chance(0.3) || withCanary) {
		topics = append(topics, sim.Topic{Name: sim.OffsetsTopic, Partitions: 2})
	}
	if withCanary {
		topics = append(topics, sim.Topic{Name: canaryTopic, Partitions: brokers})
	}
	return topics
}

func (h *history) describe(under conditions) {
	spec := h.cluster.Spec()
	var topics []string
	for _, t := range spec.Topics {
		topics = append(topics, t.Name)
	}
	h.note("%d brokers, Kafka %v, ZooKeeper %v, voters %v, topics %v", spec.Brokers, spec.Version, spec.ZooKeeper, spec.Voters, topics)
	h.note("denied %v, loss rate %v, poll %v, restart budget %v, rack rolls %v",
		under.denied, under.lossRate, h.budgets.PollInterval, h.budgets.RestartBudget, h.budgets.RackRolls)
}

// run plays one of the episodes that suit the cluster.
func (h *history) run(episodes []episode) {
	episodes = slices.DeleteFunc(episodes, func(e episode) bool { return len(h.brokers()) < e.brokers })
	e := pick(h, episodes...)
	h.note("episode: %s", e.name)
	e.play(h)
}

// wait lets time pass, with a round of observation and judgement each second.
func (h *history) wait(d time.Duration) {
	end := h.cluster.Now() + d
	for h.nextRound <= end && h.oracle.objection == nil {
		h.passUntil(h.nextRound)
		said := h.watcher.round()
		h.nextRound = max(h.nextRound+time.Second, h.cluster.Now())
		h.rounds++
		h.noteVerdict(said)
		if h.oracle.judge(said); h.oracle.objection != nil && h.verbose {
			h.timeline = append(h.timeline, fmt.Sprintf("%7.1fs the oracle objects; clients failed in %v", h.cluster.Now().Seconds(), h.oracle.promise.watched.spans))
		}
	}
	if h.oracle.objection == nil {
		h.passUntil(end)
	}
}

// passUntil stops wherever what clients meet may change.
func (h *history) passUntil(end time.Duration) {
	for c := h.cluster; c.Now() < end; {
		h.oracle.followClients()
		if h.watcher.client != nil {
			h.watcher.client.retry()
		}
		h.watcher.collection.pass(min(end-c.Now(), max(c.SteadyFor(), time.Millisecond)))
	}
}

// until waits for something that the episode has made certain.
func (h *history) until(done func() bool) {
	for start := h.cluster.Now(); !done() && h.oracle.objection == nil; h.wait(time.Second) {
		if h.cluster.Now()-start > 3*time.Hour {
			h.oracle.object(brokenStory, "the episode waits for ever")
		}
	}
}

// do does something to a broker, and writes it down.
func (h *history) do(what string, act func(int32), id int32) {
	if h.oracle.objection == nil { // otherwise time has stopped, and the episode's waits came to nothing
		h.note("%s %d", what, id)
		act(id)
	}
}

func (h *history) note(format string, args ...any) {
	if h.verbose && h.oracle.objection == nil {
		h.timeline = append(h.timeline, fmt.Sprintf("%7.1fs ", h.cluster.Now().Seconds())+fmt.Sprintf(format, args...))
	}
}

func (h *history) noteVerdict(a *detector.Assessment) {
	if !h.verbose || a == nil {
		return
	}
	var said strings.Builder
	fmt.Fprintf(&said, "%s suppress=%v", a.Verdict, a.Suppress)
	for _, f := range a.Reasons {
		fmt.Fprint(&said, " ", f.Reason, f.Brokers)
	}
	for _, b := range a.Brokers {
		if b.State != detector.StateUp {
			fmt.Fprintf(&said, " %d:%s", b.ID, b.State)
		}
	}
	if said.String() != h.lastSaid {
		h.lastSaid = said.String()
		h.note("    -> %s", said.String())
	}
}

func (h *history) String() string { return strings.Join(h.timeline, "\n") }

func (h *history) chance(p float64) bool { return h.rng.Float64() < p }

func (h *history) between(least, most time.Duration) time.Duration {
	return (least + time.Duration(h.rng.Int64N(int64(most-least)))).Round(10 * time.Millisecond)
}

// brokers returns the brokers in service, shuffled.
func (h *history) brokers() []int32 {
	ids := slices.DeleteFunc(h.cluster.Brokers(), func(id int32) bool { return slices.Contains(h.retired, id) })
	h.rng.Shuffle(len(ids), func(i, j int) { ids[i], ids[j] = ids[j], ids[i] })
	return ids
}

func (h *history) broker() int32 { return h.brokers()[0] }

func pick[T any](h *history, choices ...T) T { return choices[h.rng.IntN(len(choices))] }

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}
