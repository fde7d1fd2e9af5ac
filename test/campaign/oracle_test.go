package campaign

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/sim"
)

// maxBrokers allows for those added during a history.
const maxBrokers = 34

const longAgo = -24 * time.Hour

// kind is a kind of objection.
type kind string

const (
	hiddenIncident kind = "hidden incident"
	falsePage      kind = "false page"
	falseTicket    kind = "false ticket"
	leakedNoise    kind = "leaked noise"
	unsafeConsent  kind = "unsafe consent"
	stuckVerdict   kind = "stuck verdict"
	brokenStory    kind = "broken story"
)

type objection struct {
	kind   kind
	detail string
}

func (o objection) String() string { return fmt.Sprintf("%s: %s", o.kind, o.detail) }

// The oracle knows what really happened. It calls nothing in the detector: it
// reads the budgets that were set, and the assessment that came out.
type oracle struct {
	conditions
	cluster      *sim.Cluster
	budgets      detector.Config
	slack        time.Duration // for a poll to come round, and for a lost answer or two
	requirements []requirement

	// What the history tells it.
	harmless           bool          // nothing so far deserves a page
	undisturbed        bool          // there has been nothing but restarts and crashes, all in full view
	orderly            bool          // and nothing that deserves a ticket
	unseenUntil        time.Duration // a broken replica may stay in its ISRs until then
	startedAt          time.Duration // the daemon last did
	daemonDown         bool
	forgotAt           time.Duration        // the daemon started without its state
	broken             [maxBrokers + 1]bool // its replicas cannot follow, and nothing says so
	leapt, movedUnseen bool

	truth                truth
	said                 *detector.Assessment
	seeingSince, heardAt time.Duration
	pagedAt, ticketedAt  time.Duration
	ticksSeen            int
	judgedAt             time.Duration
	promise              promise

	met       map[string]bool // requirements that fell due and were met
	excused   map[string]bool
	missed    bool // a known limit hid or delayed a page or a ticket
	objection *objection
}

func newOracle(c *sim.Cluster, budgets detector.Config, under conditions) *oracle {
	o := &oracle{
		conditions: under, cluster: c, budgets: budgets, slack: budgets.PollInterval + 4*time.Second,
		harmless: true, undisturbed: true, orderly: true, unseenUntil: longAgo, forgotAt: longAgo,
		promise: newPromise(), met: map[string]bool{}, excused: map[string]bool{},
	}
	o.requirements = slices.Concat(o.harmfulRequirements(), o.harmlessRequirements())
	o.truth.update(c)
	return o
}

func (o *oracle) holds(id int32) bool { return o.truth.brokers[id].replicas > 0 }

func (o *oracle) hasFragile() bool {
	o.truth.update(o.cluster)
	return o.truth.fragile
}

// judge takes each round's assessment, which is nil while the daemon is down.
func (o *oracle) judge(said *detector.Assessment) {
	o.said = said
	o.followClients()
	o.truth.noteRound(o.cluster.Now())
	o.noteVisibility()
	o.keepPromise()
	if o.truth.waitsFor(o.cluster, &o.broken) {
		o.unseenUntil = max(o.unseenUntil, o.cluster.Now())
	}
	for i := range o.requirements {
		o.check(&o.requirements[i])
	}
	if o.judgedAt = o.cluster.Now(); said == nil {
		return
	}
	now := o.cluster.Now()
	if now-o.heardAt > 3*o.budgets.PollInterval+time.Second {
		o.want(hiddenIncident, "no broker answers", !said.Suppress)
	}
	if now < o.declared.offUntil {
		o.want(hiddenIncident, "suppression is switched off", said.Veto && !said.Suppress)
	}
	switch said.Verdict {
	case detector.Incident:
		if o.pagedAt, o.ticketedAt = now, now; o.harmless {
			o.object(falsePage, string(said.Reasons[0].Reason))
		}
	case detector.Degraded:
		if o.ticketedAt = now; o.harmless && o.undisturbed && o.orderly {
			o.want(falseTicket, string(said.Reasons[0].Reason), false, o.noiseLimits()...)
		}
	default:
	}
}

// noteVisibility follows what a client in the daemon's place could have seen.
func (o *oracle) noteVisibility() {
	c, now := o.cluster, o.cluster.Now()
	connected := now >= o.path.cutUntil
	if o.said == nil || connected && o.truth.anyAnswers(c) {
		o.heardAt = now
	}
	if o.said == nil || !connected || !o.truth.visible(c) {
		if o.seeingSince, o.undisturbed = now, false; o.forgotAt >= o.judgedAt {
			o.forgotAt = now // it has had nothing to remember since
		}
	} else if c.HasQuorum() {
		o.ticksSeen++
	}
}

func (o *oracle) check(r *requirement) {
	if !r.perBroker {
		o.checkFor(r, 0)
		return
	}
	for id := 1; id < len(o.truth.brokers); id++ {
		o.checkFor(r, int32(id))
	}
}

func (o *oracle) checkFor(r *requirement, id int32) {
	now, c := o.cluster.Now(), &r.clocks[id]
	blind, holds := now == o.seeingSince, r.holds(id)
	if !holds && now-c.grewAt > r.bridges {
		c.total, c.began = 0, now
	}
	if !holds || blind && (!r.runsBlind || now-c.since < o.slack) {
		c.since = now
	}
	if blind || now-c.since <= min(o.slack, r.within) || r.runsBlind && now-o.seeingSince < o.slack {
		return
	}
	c.total, c.grewAt = c.total+now-o.judgedAt, now
	onEnd := now-c.since > r.within
	switch {
	case !onEnd && (r.inAll == 0 || c.total <= r.inAll):
	case r.met(id):
		o.met[r.name] = true
	default:
		limits := []knownLimit{o.forgot(c.began)}
		if onEnd {
			limits[0] = o.forgot(now - r.within)
		}
		if r.limits != nil {
			limits = append(r.limits(), limits...)
		}
		o.want(cmp.Or(r.kind, hiddenIncident), r.name, false, limits...)
	}
}

func (o *oracle) want(k kind, name string, met bool, limits ...knownLimit) {
	switch i := slices.IndexFunc(limits, func(e knownLimit) bool { return e.applies }); {
	case o.objection != nil:
	case met:
		o.met[name] = true
	case i >= 0:
		o.excused[limits[i].name] = true
		o.missed = o.missed || k == hiddenIncident
	default:
		o.object(k, name)
	}
}

func (o *oracle) object(k kind, detail string) {
	if o.objection == nil {
		o.objection = &objection{k, detail}
	}
}

// wantCrash is owed once a broker that died in plain sight has been dropped.
func (o *oracle) wantCrash(id int32, died time.Duration, limits ...knownLimit) {
	if o.holds(id) {
		o.want(hiddenIncident, "a broker crashed", o.ticketedAt > died, limits...)
	}
}

func (o *oracle) wantIncident(name string, limits ...knownLimit) {
	if o.objection == nil {
		o.want(hiddenIncident, name, o.pages(0), limits...)
	}
}

func (o *oracle) pagesForClients() bool {
	return o.objection == nil && slices.ContainsFunc(o.said.IncidentReasons, func(r detector.Reason) bool {
		return r == detector.ClientsFailing || r == detector.ConnectionsFailing
	})
}

func (o *oracle) wantHealthy() {
	if o.objection == nil {
		o.want(stuckVerdict, "all is well again", o.said.Verdict == detector.Healthy && !o.said.Suppress)
	}
}
