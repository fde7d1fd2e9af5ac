package campaign

import (
	"math/rand/v2"
	"slices"
	"time"

	"rollcall/detector"
)

// declarations are what an operator has declared, by the cluster's clock.
type declarations struct {
	maintenanceUntil [maxBrokers + 1]time.Duration
	offUntil         time.Duration
}

// at gives them as a source would. Those that have expired stay in, for the detector to overlook.
func (d *declarations) at(now time.Duration, wall time.Time) (all []detector.Declaration) {
	for id, until := range d.maintenanceUntil {
		if until > 0 {
			all = append(all, detector.Declaration{
				ID: string(rune('A' + id)), Kind: detector.DeclaredMaintenance, Brokers: []detector.BrokerID{detector.BrokerID(id)}, End: wall.Add(until - now),
			})
		}
	}
	if d.offUntil > 0 {
		all = append(all, detector.Declaration{ID: "off", Kind: detector.SuppressOff, End: wall.Add(d.offUntil - now)})
	}
	return all
}

func (o *oracle) isDeclared(id int32) bool { return o.cluster.Now() < o.declared.maintenanceUntil[id] }

// pagesUnlessDeclared is for the few requirements that a declaration puts off. Their clocks run on, so they fall due as it expires.
func (o *oracle) pagesUnlessDeclared(id int32) bool { return o.isDeclared(id) || o.pages(id) }

func (o *oracle) onlyDeclaredAreShort() bool {
	return !slices.ContainsFunc(o.cluster.Brokers(), func(id int32) bool {
		return o.holds(id) && (o.truth.brokers[id].missing > 0 || !o.cluster.Listed(id)) && !o.isDeclared(id)
	})
}

func (h *history) declare(id int32, length time.Duration) {
	h.note("declare maintenance of %d for %v", id, length)
	h.watcher.declared.maintenanceUntil[id] = h.cluster.Now() + length
}

// declareAnything comes before harm, none of which it may hide.
func (h *history) declareAnything(operator *rand.Rand) {
	for _, id := range h.cluster.Brokers() {
		if operator.IntN(4) > 0 {
			h.declare(id, time.Duration(10+operator.IntN(300))*time.Second)
		}
	}
	if operator.IntN(4) == 0 {
		h.note("switch suppression off")
		h.watcher.declared.offUntil = h.cluster.Now() + time.Duration(1+operator.IntN(60))*time.Second
	}
}

// diskSwap outlasts the budgets for time away and for a stall, and must not page.
func (h *history) diskSwap() {
	id := h.broker()
	if len(h.brokers()) < 2 || !h.mayRestart(id) {
		return
	}
	h.note("episode: declared disk swap")
	began := h.cluster.Now()
	h.declare(id, 4*time.Hour)
	h.stop(id)
	h.meanwhile(h.budgets.RestartBudget + h.between(0, 30*time.Second))
	h.do("throttle", func(id int32) { h.cluster.SetCatchUp(id, 0) }, id)
	h.do("start", h.cluster.Start, id)
	h.wait(h.budgets.StallBudget + h.between(0, 30*time.Second))
	h.cluster.SetCatchUp(id, 20)
	h.startAndHeal(id)
	h.wait(h.budgets.Confirm + h.oracle.slack)
	h.declare(id, 0)
	if h.oracle.harmless {
		h.oracle.want(falsePage, "a declared broker outlasts its budgets", h.oracle.pagedAt <= began)
	}
}
