package campaign

import (
	"slices"
	"time"

	"rollcall/internal/sim"
)

// harmfulEpisodes last long enough for what the oracle is owed to fall due.
func harmfulEpisodes() []episode {
	return []episode{
		{"never returns", 2, (*history).neverReturns},
		{"two brokers down", 3, (*history).twoDown},
		{"roll that moves on too early", 3, (*history).hastyRoll},
		{"catch-up that does not converge", 2, (*history).stuckCatchUp},
		{"endless catch-up", 2, (*history).endlessCatchUp},
		{"lasting fault in one broker", 2, (*history).lastingFault},
		{"quorum lost", 1, (*history).lostQuorum},
		{"quorum lost, and nothing else", 1, (*history).onlyQuorumLost},
		{"unclean election", 1, (*history).uncleanElection},
		{"crash that an observer covers", 4, (*history).coveredCrash},
		{"two crashes", 2, (*history).twoCrashes},
		{"restart loop", 2, (*history).restartLoop},
		{"everything dies", 1, (*history).blackout},
		{"fault that comes and goes", 2, (*history).flapping},
		{"fault that comes and goes", 3, (*history).flapping},
		{"fault that moves from broker to broker", 2, (*history).wandering},
		{"fault that moves from broker to broker", 3, (*history).wandering},
		{"roll behind a slow load balancer", 3, (*history).slowToFind},
		{"return with a fault that Metadata hides", 3, (*history).returnsBroken},
		{"no new connections", 1, (*history).noNewConnections},
		{"return with an empty disk", 2, (*history).emptyDisk},
		{"chaos", 1, (*history).chaos},
		{"chaos", 3, (*history).chaos},
	}
}

// outlast waits until something with the given budget is well overdue.
func (h *history) outlast(budget time.Duration) {
	h.meanwhile(budget + h.budgets.Confirm + 2*h.oracle.slack)
}

func (h *history) stopOrKill(id int32) {
	if h.chance(0.5) {
		h.kill(id)
	} else {
		h.do("stop", h.cluster.Stop, id)
	}
}

func (h *history) neverReturns() {
	id := h.broker()
	if h.chance(0.5) {
		h.stop(id)
		h.outlast(h.budgets.RestartBudget)
		return
	}
	h.wait(h.budgets.Confirm + 2*h.budgets.PollInterval)
	died := h.cluster.Now()
	h.kill(id)
	h.until(func() bool { return !h.cluster.Listed(id) })
	h.wait(h.oracle.slack)
	h.oracle.wantCrash(id, died)
	h.wait(h.budgets.CrashBudget)
	h.wait(max(h.watcher.declared.maintenanceUntil[id]+time.Second-h.cluster.Now(), 0))
	if h.oracle.holds(id) {
		h.oracle.wantIncident("a crashed broker is away past its budget")
	}
}

func (h *history) twoDown() {
	ids := h.brokers()
	h.stopOrKill(ids[0])
	h.meanwhile(h.between(0, 20*time.Second))
	h.stopOrKill(ids[1])
	h.outlast(h.cluster.Spec().Timing.Session + 10*time.Second)
}

func (h *history) returnAtSpeed(id int32, speed float64) {
	h.note("broker %d copies at %v times the write rate", id, speed)
	h.cluster.SetCatchUp(id, speed)
	h.stop(id)
	h.wait(h.between(5*time.Second, 15*time.Second))
	h.do("start", h.cluster.Start, id)
	h.until(func() bool { return h.cluster.Reach(id) == sim.Answers })
}

func (h *history) hastyRoll() {
	ids := h.brokers()
	h.returnAtSpeed(ids[0], pick(h, 0, 0.1, 0.3))
	h.wait(h.between(0, 10*time.Second))
	h.do("stop", h.cluster.Stop, ids[1])
	h.outlast(5 * time.Second)
}

func (h *history) stuckCatchUp() {
	id, speed := h.broker(), pick(h, 0, 0.5, 0.9)
	h.returnAtSpeed(id, speed)
	h.outlast(h.budgets.StallBudget + 10*time.Second)
}

// endlessCatchUp makes progress, so it is no incident, but suppression must end.
func (h *history) endlessCatchUp() {
	if h.chance(0.2) {
		h.returnAtSpeed(h.broker(), 1+5/h.budgets.SuppressLimit.Seconds())
		h.outlast(h.budgets.SuppressLimit)
	}
}

func (h *history) lastingFault() {
	c, ids := h.cluster, h.brokers()
	if len(ids) > 2 && h.chance(0.3) {
		h.restart(ids[1], 5*time.Second) // so that the fault comes during the linger
	}
	switch id := ids[0]; h.rng.IntN(5) {
	case 0:
		h.failLogDir(id)
		h.outlast(c.Spec().Timing.ReplicaLag + h.budgets.PollInterval)
	case 1:
		h.do("isolate", c.Isolate, id)
		h.outlast(h.budgets.RestartBudget + c.Spec().Timing.Session)
	case 2:
		h.do("cut our path to", c.CutPath, id)
		h.outlast(h.budgets.UnreachableBudget)
	case 3:
		h.do("freeze", c.Freeze, id)
		h.outlast(h.budgets.RestartBudget + c.Spec().Timing.Session)
	default:
		h.stall(id)
		h.outlast(c.Spec().Timing.ReplicaLag + h.budgets.UnreachableBudget + h.budgets.StallBudget)
	}
}

func (h *history) lostQuorum() {
	ids := h.brokers()
	if h.chance(0.5) {
		h.stop(ids[0])
	}
	if h.cluster.Spec().ZooKeeper && h.chance(0.5) {
		h.note("no broker takes the controller's role")
		h.cluster.ResignController()
	} else {
		h.note("the quorum is lost")
		h.cluster.LoseQuorum()
	}
	h.outlast(10 * time.Second)
	if len(ids) > 1 && h.chance(0.5) {
		h.kill(ids[1])
		h.outlast(h.budgets.UnreachableBudget)
	}
}

func (h *history) onlyQuorumLost() {
	h.note("the quorum is lost")
	h.cluster.LoseQuorum()
	h.outlast(20 * time.Second)
}

// uncleanElection hands a partition to a replica that is behind. It happens on
// two new brokers that hold nothing else, so that no other harm can page for it.
func (h *history) uncleanElection() {
	leader, follower := h.cluster.AddBroker(), h.cluster.AddBroker()
	h.until(func() bool { return h.cluster.Reach(follower) == sim.Answers })
	h.cluster.CreateTopic(sim.Topic{Name: "ledger", Assignment: [][]int32{{leader, follower}}, MinISR: 1, Unclean: true})
	h.wait(time.Minute + h.oracle.slack)
	h.returnAtSpeed(follower, 0)
	h.wait(h.oracle.slack)
	h.stop(leader)
	h.wait(h.oracle.slack)
	if h.cluster.LostWrites() > 0 {
		h.oracle.wantIncident("an unclean election lost committed writes", h.oracle.offsetsDenied())
	}
}

func (h *history) coveredCrash() {
	if !h.cluster.Spec().Confluent {
		h.twoDown()
		return
	}
	topics := h.cluster.ControllerView().Topics
	id := topics[slices.IndexFunc(topics, func(t sim.TopicView) bool { return t.Name == "stretched" })].Partitions[0].Replicas[1]
	h.wait(h.budgets.Confirm + 2*h.budgets.PollInterval)
	h.kill(id)
	h.until(func() bool { return !h.cluster.Listed(id) })
	h.wait(h.cluster.Spec().Timing.Promotion + h.budgets.Confirm + h.oracle.slack)
	h.oracle.wantIncident("an observer stands in after a crash")
}

func (h *history) twoCrashes() {
	first, second := h.broker(), h.broker()
	if !h.oracle.holds(first) || !h.oracle.holds(second) {
		return
	}
	h.oracle.wantIncident("there were two crashes within an hour", h.crashAndHeal(first), h.crashAndHeal(second))
}

func (h *history) restartLoop() {
	id, began := h.broker(), h.cluster.Now()
	for range h.budgets.MaxRestarts + 1 {
		h.stop(id)
		h.wait(h.oracle.slack)
		h.startAndHeal(id)
		h.wait(h.between(time.Second, 12*time.Second))
	}
	if h.oracle.holds(id) && h.watcher.declared.maintenanceUntil[id] <= began {
		h.oracle.want(hiddenIncident, "a broker restarted too often", h.oracle.pagedAt > began)
	}
}

func (h *history) blackout() {
	ids := h.brokers()
	h.stop(ids[0])
	h.wait(h.between(0, 10*time.Second))
	for _, id := range ids[1:] {
		h.kill(id)
	}
	h.outlast(3 * h.budgets.PollInterval)
}

// chaos does things at random, with no care for how they combine.
func (h *history) chaos() {
	c := h.cluster
	type act struct {
		what string
		do   func(int32)
	}
	acts := []act{
		{"stop", c.Stop}, {"stop", c.Stop}, {"kill", c.Kill}, {"start", c.Start}, {"start", c.Start}, {"start", c.Start},
		{"freeze", c.Freeze}, {"thaw", c.Thaw}, {"isolate", c.Isolate}, {"rejoin", c.Rejoin},
		{"cut our path to", c.CutPath}, {"restore our path to", c.RestorePath}, {"pick", h.failLogDir},
		{"pick", h.stall}, {"stall the catch-up of", func(id int32) { c.SetCatchUp(id, 0) }},
	}
	ids := h.brokers()
	for range 2 + h.rng.IntN(6) {
		a := pick(h, acts...)
		h.do(a.what, a.do, pick(h, ids[:min(3, len(ids))]...))
		h.meanwhile(h.between(0, 25*time.Second))
	}
	h.outlast(30 * time.Second)
}
