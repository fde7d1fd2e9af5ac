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
	cluster *sim.Cluster
	budgets detector.Config
	slack   time.Duration // for a poll to come round, and for a lost answer or two
	duties  []duty

	// What the history tells it.
	harmless                      bool                 // nothing so far deserves a page
	undisturbed                   bool                 // there has been nothing but restarts and crashes, all in full view
	orderly                       bool                 // and nothing that deserves a ticket
	unseenUntil                   time.Duration        // a broken replica may stay in its ISRs until then
	cutUntil                      time.Duration        // our own network is down
	forgotAt                      time.Duration        // the daemon started without its state
	broken                        [maxBrokers + 1]bool // its replicas cannot follow, and nothing says so
	leaptAtDeparture, movedUnseen bool

	truth                truth
	said                 *detector.Assessment
	seeingSince, heardAt time.Duration
	pagedAt, ticketedAt  time.Duration
	ticksSeen            int
	// unsweptAt is the latest round in which nothing had been amiss, or a broker that held up writes was silent.
	unsweptAt time.Duration
	disturbed bool

	met       map[string]bool // duties that fell due and were met
	excused   map[string]bool
	objection *objection
}

func newOracle(c *sim.Cluster, budgets detector.Config, under conditions) *oracle {
	o := &oracle{
		conditions: under, cluster: c, budgets: budgets, slack: budgets.PollInterval + 4*time.Second,
		harmless: true, undisturbed: true, orderly: true, unseenUntil: longAgo, forgotAt: longAgo,
		met: map[string]bool{}, excused: map[string]bool{},
	}
	o.duties = slices.Concat(o.harmfulDuties(), o.harmlessDuties())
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
	o.truth.update(o.cluster)
	o.noteSight()
	silent := o.truth.waitsForSilent(o.cluster)
	if o.disturbed = said != nil && (o.disturbed || silent || !o.truth.whole); !o.disturbed || silent {
		o.unsweptAt = o.cluster.Now()
	}
	if o.truth.waitsFor(o.cluster, &o.broken) {
		o.unseenUntil = max(o.unseenUntil, o.cluster.Now())
	}
	for i := range o.duties {
		o.check(&o.duties[i])
	}
	if said == nil {
		return
	}
	now := o.cluster.Now()
	if now-o.heardAt > 3*o.budgets.PollInterval+time.Second {
		o.want(hiddenIncident, "no broker answers", !said.Suppress)
	}
	switch said.Verdict {
	case detector.Incident:
		if o.pagedAt, o.ticketedAt = now, now; o.harmless {
			o.object(falsePage, string(said.Reasons[0].Reason))
		}
	case detector.Degraded:
		if o.ticketedAt = now; o.harmless && o.undisturbed && o.orderly {
			o.want(falseTicket, string(said.Reasons[0].Reason), false, o.noiseExcuses()...)
		}
	default:
	}
}

// noteSight follows what a client in the daemon's place could have seen.
func (o *oracle) noteSight() {
	c, now := o.cluster, o.cluster.Now()
	connected := now >= o.cutUntil
	if o.said == nil || connected && o.truth.anyAnswers(c) {
		o.heardAt = now
	}
	if o.said == nil || !connected || !o.truth.visible(c) {
		o.seeingSince, o.undisturbed = now, false
	} else if c.HasQuorum() {
		o.ticksSeen++
	}
}

func (o *oracle) check(d *duty) {
	if !d.perBroker {
		o.checkFor(d, 0)
		return
	}
	for id := 1; id < len(o.truth.brokers); id++ {
		o.checkFor(d, int32(id))
	}
}

func (o *oracle) checkFor(d *duty, id int32) {
	now, since := o.cluster.Now(), &d.since[id]
	switch blind := now == o.seeingSince; {
	case !d.holds(id), blind && (!d.keepsCounting || now-*since < o.slack):
		*since = now
	case blind, now-*since <= d.within, d.keepsCounting && now-o.seeingSince < o.slack:
	case d.met(id):
		o.met[d.name] = true
	default:
		o.want(cmp.Or(d.kind, hiddenIncident), d.name, false, o.excusesFor(d)...)
	}
}

func (o *oracle) want(k kind, name string, met bool, excuses ...excuse) {
	switch i := slices.IndexFunc(excuses, func(e excuse) bool { return e.applies }); {
	case o.objection != nil:
	case met:
		o.met[name] = true
	case i >= 0:
		o.excused[excuses[i].name] = true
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
func (o *oracle) wantCrash(id int32, died time.Duration, excuses ...excuse) {
	if o.holds(id) {
		o.want(hiddenIncident, "a broker crashed", o.ticketedAt > died, excuses...)
	}
}

func (o *oracle) wantIncident(name string, excuses ...excuse) {
	if o.objection == nil {
		o.want(hiddenIncident, name, o.pages(0), excuses...)
	}
}

func (o *oracle) wantHealthy() {
	if o.objection == nil {
		o.want(stuckVerdict, "all is well again", o.said.Verdict == detector.Healthy && !o.said.Suppress)
	}
}
