package detector_test

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"rollcall/detector"
)

// invariants hold at every step of every scenario and random history, so that
// rewriting a transcript cannot bless a dangerous result. They read the
// observations themselves, and trust none of the detector's figures.
type invariants struct {
	steps int
	// bornAt is the step at which each topic was first shown.
	bornAt map[string]int
	// settled has the replicas that were there from the first, or have been in sync: no reassignment is adding them.
	settled map[detector.PartitionID][]id
	// harmedFor and unwholeFor count consecutive steps.
	harmedFor, unwholeFor int
	// undeclaredShort means that a broker without a declaration is not in sync, and undeclaredFor counts such steps.
	undeclaredShort bool
	undeclaredFor   int
	// everDeclared means at some time since the cluster was whole.
	everDeclared bool
	// awayFor counts the consecutive steps for which each replica holder has been unlisted.
	awayFor  map[id]int
	racks    map[id]string
	previous *detector.Assessment
}

func (v *invariants) check(config detector.Config, o detector.Observation, a *detector.Assessment) error {
	v.steps++
	v.noteRacks(o.Metadata)
	previous := v.previous
	v.previous = a
	unbroken := previous != nil && !o.First && o.ClockStep == 0 && a.At.Sub(previous.At) == time.Second

	if a.Suppress && (a.Veto || len(a.Blockers) > 0 || a.Verdict == detector.Incident || a.Verdict == detector.Unknown) {
		return errors.New("suppresses against its own verdict, blocker or veto")
	}
	if off := inForce(o, detector.SuppressOff); off != slices.Contains(a.Blockers, detector.SwitchedOff) || off && !a.Veto {
		return errors.New("suppress_off does not veto for just as long as it is in force")
	}
	if a.Cluster == nil || a.Holds(detector.NoTopics) {
		v.harmedFor = 0
		if unbroken && previous.Verdict == detector.Incident && a.Blind != nil && a.Verdict != detector.Incident {
			return errors.New("going blind closed an incident")
		}
		return nil
	}

	whole, harmed := v.read(config, o)
	v.unwholeFor, v.harmedFor = streak(v.unwholeFor, !whole), streak(v.harmedFor, harmed && unbroken)
	v.undeclaredFor = streak(v.undeclaredFor, v.undeclaredShort)
	if err := v.checkAbsences(config, o, a, unbroken); err != nil {
		return err
	}
	v.everDeclared = v.everDeclared && !whole || inForce(o, detector.DeclaredMaintenance)
	switch limit := int(config.SuppressLimit/time.Second) + 1; {
	case !whole && len(a.Reasons)+len(a.Pending) == 0:
		return errors.New("not whole, and no reason is held or pending")
	case v.harmedFor > 2*int(config.Confirm/time.Second)+1 && a.Verdict != detector.Incident:
		// Twice, as harm may turn from one reason into the other.
		return errors.New("confirmed harm to a partition that is not fragile is no incident")
	case a.Suppress && (a.Holds(detector.UnderMinISR) || a.Holds(detector.PartitionsOffline)):
		return errors.New("confirmed harm suppresses")
	case a.Suppress && (v.undeclaredFor > limit || v.unwholeFor > limit && !v.everDeclared):
		return errors.New("suppression has outlasted its limit")
	case a.Escalation != nil && !a.Escalation.At.After(a.At):
		return fmt.Errorf("the countdown to %s ran out without a page", a.Escalation.Reason)
	}
	return nil
}

func (v *invariants) noteRacks(m *detector.Metadata) {
	if v.racks == nil {
		v.racks = map[id]string{}
	}
	if m != nil {
		for _, n := range m.Brokers {
			v.racks[n.ID] = n.Rack
		}
	}
}

func inForce(o detector.Observation, kind detector.DeclarationKind) bool {
	return slices.ContainsFunc(o.Declarations, func(d detector.Declaration) bool { return d.Kind == kind && o.At.Before(d.End) })
}

func (v *invariants) declared(o detector.Observation, b id) bool {
	return slices.ContainsFunc(o.Declarations, func(d detector.Declaration) bool {
		return d.Kind == detector.DeclaredMaintenance && o.At.Before(d.End) && (slices.Contains(d.Brokers, b) || d.Rack != "" && d.Rack == v.racks[b])
	})
}

// checkAbsences wants a broker that is past every budget to page at once, unless it is declared at this very step.
func (v *invariants) checkAbsences(config detector.Config, o detector.Observation, a *detector.Assessment, unbroken bool) error {
	before := v.awayFor
	v.awayFor = map[id]int{}
	for _, replicas := range v.settled {
		for _, b := range replicas {
			v.awayFor[b] = streak(before[b], unbroken && !isListed(o, b) && holdsReplicas(o, b))
			if v.awayFor[b] > int(max(config.RestartBudget, config.CrashBudget)/time.Second)+1 && !v.declared(o, b) && !a.Holds(detector.BrokerOverdue) {
				return fmt.Errorf("broker %d is past its budget with no declaration, and is not overdue", b)
			}
		}
	}
	return nil
}

func isListed(o detector.Observation, b id) bool {
	return slices.ContainsFunc(o.Metadata.Brokers, func(n detector.Node) bool { return n.ID == b })
}

func holdsReplicas(o detector.Observation, b id) bool {
	for _, t := range o.Metadata.Topics {
		for p := range t.Partitions() {
			if slices.Contains(p.Replicas, b) {
				return true
			}
		}
	}
	return false
}

func streak(length int, goesOn bool) int {
	if !goesOn {
		return 0
	}
	return length + 1
}

// read says whether the cluster is whole, and whether a partition is harmed
// that no rule could excuse.
func (v *invariants) read(config detector.Config, o detector.Observation) (whole, harmed bool) {
	if v.bornAt == nil {
		v.bornAt, v.settled = map[string]int{}, map[detector.PartitionID][]id{}
	}
	listed := func(b id) bool { return isListed(o, b) }
	whole, v.undeclaredShort = true, false
	for _, t := range o.Metadata.Topics {
		if v.bornAt[t.Name] == 0 {
			v.bornAt[t.Name] = v.steps
		}
		settings := detector.TopicConfig{MinISR: 2}
		if o.Configs != nil {
			settings = o.Configs.Topics[t.Name]
		}
		young := v.bornAt[t.Name] > 1 && v.steps-v.bornAt[t.Name] <= 60
		ignored := config.IgnoreTopics != nil && config.IgnoreTopics.MatchString(t.Name)
		for p := range t.Partitions() {
			inSync := len(slices.DeleteFunc(slices.Clone(p.ISR), func(b id) bool { return !listed(b) }))
			// Observers and replicas being added are the scenarios' business.
			plain := !v.isGrowing(t.Name, p, o.Reassignments) && settings.Placement == nil
			whole = whole && (!plain || inSync == len(p.Replicas))
			v.undeclaredShort = v.undeclaredShort || plain && slices.ContainsFunc(p.Replicas, func(b id) bool {
				return (!listed(b) || !slices.Contains(p.ISR, b)) && !v.declared(o, b)
			})
			sturdy := plain && len(p.Replicas) > settings.MinISR && !young && !ignored
			harmed = harmed || sturdy && (p.Leader == detector.NoBroker || inSync < settings.MinISR)
		}
	}
	return whole, harmed
}

// isGrowing needs no list of reassignments, which may be denied.
func (v *invariants) isGrowing(topic string, p detector.Partition, list *detector.Reassignments) bool {
	at := detector.PartitionID{Topic: topic, Index: p.Index}
	earlier, known := v.settled[at]
	v.settled[at] = slices.DeleteFunc(slices.Clone(p.Replicas), func(b id) bool {
		added := known && !slices.Contains(earlier, b) || list != nil && slices.Contains(list.Moves[at].Adding, b)
		return added && !slices.Contains(p.ISR, b)
	})
	return len(v.settled[at]) < len(p.Replicas) || list != nil && len(list.Moves[at].Adding) > 0
}
