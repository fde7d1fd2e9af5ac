package detector

import (
	"fmt"
	"slices"
	"time"
)

// The most partitions that AWS advises moving at once.
const (
	largestStandardMove = 10
	largestExpressMove  = 20
)

const certificateWarning = 14 * 24 * time.Hour

// An advisoryRule is one row of the table of advisories. Its function returns
// an empty sentence when there is nothing to say.
type advisoryRule struct {
	advisory Advisory
	needs    visibility
	advise   func(*facts) Advice
}

var advisoryRules = []advisoryRule{
	{RollTooFast, full, func(f *facts) Advice {
		hasty := f.brokers.that(func(b *brokerView) bool { return b.unfinished() && b.Absence.NoMargin })
		if len(hasty) == 0 {
			return Advice{}
		}
		return Advice{Brokers: hasty.ids(), Sentence: sentence(
			hasty.String()+agree(len(hasty), " was", " were")+" stopped before the previous broker was back in sync",
			"wait for the cluster to be whole before the next")}
	}},
	{ReassignmentWhileUnderReplicated, full, func(f *facts) Advice {
		short := f.brokers.that(func(b *brokerView) bool { return b.counts.certainlyMissing() > 0 })
		if f.movedByHand() == 0 || len(short) == 0 {
			return Advice{}
		}
		return Advice{Brokers: short.ids(), Topics: f.counts.moving.names, Sentence: sentence(
			fmt.Sprintf("a reassignment of %s is running while %s missing replicas", f.counts.moving, short.are()),
			"it competes with the catch-up, so start no more")}
	}},
	{MinISRLowered, full, func(f *facts) Advice {
		return f.counts.lowered.advise("min ISR of %s was lowered during this event, which puts acknowledged writes at risk",
			"the earlier value counts until it is restored or the event ends")
	}},
	{LargeReassignment, full, func(f *facts) Advice {
		msk, largest := f.observed.MSK, largestStandardMove
		if msk != nil && msk.Express {
			largest = largestExpressMove
		}
		if msk == nil || f.movedByHand() <= largest {
			return Advice{}
		}
		return Advice{Topics: f.counts.moving.names, Sentence: sentence(
			count(f.movedByHand(), "partition")+" are being reassigned at once",
			fmt.Sprintf("AWS advises at most %d on these brokers", largest))}
	}},
	{ObserverInISR, full, func(f *facts) Advice {
		promoted := f.brokers.that(func(b *brokerView) bool { return b.counts.promoted })
		if len(promoted) == 0 {
			return Advice{}
		}
		return Advice{Brokers: promoted.ids(), Topics: f.counts.promoted.names, Sentence: sentence(
			fmt.Sprintf("%s %s been promoted into the ISR of %s", promoted.observers(), agree(len(promoted), "has", "have"), f.counts.promoted),
			"acks=all writes may be slower until "+agree(len(promoted), "it steps", "they step")+" down")}
	}},
	{PlacementMismatch, full, func(f *facts) Advice {
		return f.counts.mismatched.advise("the placement constraint of %s does not match the assignment",
			"every replica counts as synchronous until a reassignment makes them agree")
	}},
	{QuorumVoterDown, brokersOnly, func(f *facts) Advice {
		// Of a voter that is also a broker with an absence, or about to have one, its reason says all.
		down := slices.DeleteFunc(f.observed.Quorum.quietFor(max(f.config.Confirm, timing.voterQuiet)), func(id BrokerID) bool {
			b := f.brokers.find(id)
			return b != nil && (b.absent() || !b.answers())
		})
		if len(down) == 0 {
			return Advice{}
		}
		return Advice{Brokers: down, Sentence: sentence(
			fmt.Sprintf("quorum %s %s stopped fetching", numbered("voter", down), agree(len(down), "has", "have")),
			"restart no other controller until the quorum is complete")}
	}},
	{TopicsHidden, brokersOnly, func(f *facts) Advice {
		if f.observed.HiddenTopics == 0 {
			return Advice{}
		}
		return Advice{Sentence: sentence(
			"the log directories hold "+count(f.observed.HiddenTopics, "topic")+" that we may not describe",
			"harm there goes unseen until we have Describe on every topic")}
	}},
	{CertificateExpiring, brokersOnly, func(f *facts) Advice {
		var first time.Time
		expiring := f.brokers.that(func(b *brokerView) bool {
			expires := f.certificateExpires(b.ID)
			if expires.IsZero() || expires.Sub(f.at) > certificateWarning {
				return false
			}
			first = earliest(first, expires)
			return true
		})
		if len(expiring) == 0 {
			return Advice{}
		}
		return Advice{Brokers: expiring.ids(), Sentence: sentence(
			fmt.Sprintf("%s a certificate that is valid only until %s", expiring.have(), first.In(f.at.Location()).Format("2006-01-02 15:04 MST")),
			"from then on no new client can connect")}
	}},
	{ReassignmentStuck, full, func(f *facts) Advice {
		if f.movesStalled < max(f.config.CatchupBudget, f.config.StallBudget) {
			return Advice{}
		}
		return f.counts.moving.advise("a reassignment of %s has made no progress for "+span(f.movesStalled),
			"look for a throttle or a full disk, or cancel it")
	}},
}

// movedByHand leaves out the moves that MSK Express makes by itself.
func (f *facts) movedByHand() int {
	if msk := f.observed.MSK; msk != nil && msk.Rebalancing {
		return 0
	}
	return f.counts.figures.Reassigning
}

// advise has nothing to say of an empty list.
func (l topicList) advise(format, next string) Advice {
	if l.count == 0 {
		return Advice{}
	}
	return Advice{Topics: l.names, Sentence: sentence(fmt.Sprintf(format, l), next)}
}

// adviser goes through the table of advisories.
type adviser struct {
	// Advised is the previous step's.
	Advised []Advice `json:"advised"`
}

// advisories are all that hold, and those of them that the previous step did not give.
type advisories struct{ all, begun []Advice }

func (s *adviser) run(f *facts) advisories {
	out := advisories{all: []Advice{}}
	for _, r := range advisoryRules {
		if f.visibility < r.needs {
			continue
		}
		advice := r.advise(f)
		if advice.Advisory = r.advisory; advice.Sentence == "" {
			continue
		}
		out.all = append(out.all, advice)
		if !slices.ContainsFunc(s.Advised, func(before Advice) bool { return before.Advisory == r.advisory }) {
			out.begun = append(out.begun, advice)
		}
	}
	s.Advised = out.all
	return out
}
