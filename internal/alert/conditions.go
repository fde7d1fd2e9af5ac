package alert

import (
	"slices"

	"rollcall/detector"
)

func canJudge(a *detector.Assessment) bool {
	return a.Cluster != nil && !slices.ContainsFunc(a.Reasons, isUnknown)
}

func isUnknown(f detector.Finding) bool { return f.Reason.Verdict() == detector.Unknown }

// findsNoIncident is false too with something left to confirm, and with trouble whose beginning was missed.
func findsNoIncident(a *detector.Assessment) bool {
	return a.Verdict != detector.Incident && len(a.Pending) == 0 && a.Cluster.WritesSafe && !slices.ContainsFunc(a.Reasons, isUnexplained)
}

// isUnexplained reports a reason that is all that a newcomer can make of a restart, or of an incident.
func isUnexplained(f detector.Finding) bool { return slices.Contains(Unexplained(), f.Reason) }

// Unexplained are the reasons for a ticket that an instance gives when it has missed how trouble began.
func Unexplained() []detector.Reason {
	return []detector.Reason{detector.DepartureUnseen, detector.ReplicasLagging}
}

// incidents keeps every reason of an incident until it ends, so that they resolve together.
func incidents(a *detector.Assessment, sees bool, open []Alert) (found []condition) {
	// So an instance looks that was blind when the others saw the incident end.
	hearsay := !sees || a.Holds(detector.Recovering) && a.Cluster.Whole
	for _, reason := range a.IncidentReasons {
		c := condition{Alert: Alert{Name: KafkaIncident, Cause: string(reason), Since: a.Since}, hearsay: hearsay}
		if i := slices.IndexFunc(a.Reasons, func(f detector.Finding) bool { return f.Reason == reason }); i >= 0 {
			c.Since, c.Detail = a.Reasons[i].Since, a.Reasons[i].Sentence
		}
		found = append(found, c)
	}
	for _, alert := range open {
		if !slices.Contains(a.IncidentReasons, detector.Reason(alert.Cause)) {
			found = append(found, condition{Alert: alert, hearsay: true})
		}
	}
	return found
}

func (t *Tracker) otherPages(a *detector.Assessment) (found []condition) {
	// Losing sight of a fragile topic does not mend it, so its page stands until RollcallBlind takes over.
	lostSight := a.Cluster == nil && !t.blindness.paging && len(t.firing(KafkaFragileTopicDown)) > 0
	if lostSight || a.Cluster != nil && a.Cluster.FragileDown > 0 {
		found = append(found, condition{Alert: Alert{Name: KafkaFragileTopicDown}})
	}
	if t.blindness.paging {
		c := condition{Alert: Alert{Name: RollcallBlind, Detail: "It sees the cluster now, but has lost sight of it again and again."}}
		if i := slices.IndexFunc(a.Reasons, isUnknown); i >= 0 {
			c.Detail = a.Reasons[i].Sentence
		}
		found = append(found, c)
	}
	return found
}

func (t *Tracker) clusterTickets(a *detector.Assessment, incidentOpen bool) (found []condition) {
	for _, f := range a.Reasons {
		if f.Reason.Verdict() != detector.Degraded || isUnexplained(f) && (incidentOpen || a.Verdict == detector.Incident) {
			continue
		}
		found = append(found, condition{Alert: Alert{KafkaDegraded, string(f.Reason), f.Since, f.Sentence}})
	}
	if a.Totals.Crashes > t.crashes {
		found = append(found, condition{Alert: Alert{Name: KafkaDegraded, Cause: string(detector.BrokerCrashed)}, keep: ticketHold})
	}
	t.crashes = a.Totals.Crashes

	for _, advice := range a.Advisories {
		c := condition{Alert: Alert{Name: KafkaRiskyOperation, Cause: string(advice.Advisory), Detail: advice.Sentence}}
		if t.settled { // what a newcomer made of a restart must not outlive its being one
			c.keep = ticketHold
		}
		if advice.Advisory == detector.QuorumVoterDown || advice.Advisory == detector.ObserverInISR {
			c.lasts = restartLasts
		}
		if advice.Advisory != detector.ObserverInISR || !a.Suppress {
			found = append(found, c)
		}
	}
	return found
}

// ownTickets are about rollcall itself.
func ownTickets(a *detector.Assessment, tickets []Alert) (found []condition) {
	for _, e := range a.Evidence {
		if e.Permission != "" && e.Kind != detector.EvidenceCanary {
			tickets = append(slices.Clip(tickets), Alert{Name: RollcallDegraded, Cause: Denied(e.Kind), Detail: "It needs " + e.Permission + "."})
		}
	}
	for _, ticket := range tickets {
		c := condition{Alert: ticket}
		if ticket.Name == RollcallDegraded {
			c.lasts, c.keep = problemLasts, scrapeHold
		}
		found = append(found, c)
	}
	return found
}
