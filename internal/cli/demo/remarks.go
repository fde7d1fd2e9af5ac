package demo

import (
	"fmt"
	"slices"

	"rollcall/detector"
	"rollcall/internal/monitor/transition"
	"rollcall/internal/report"
)

// remarks puts a transition into words.
func remarks(t transition.Transition) []remark {
	before, now := t.Before, t.After
	return slices.Concat(onMSK(before, now), onSilence(t), onMoves(before, now), onVerdict(before, now), onPending(t), onAdvice(t), onEnd(now.Ended))
}

func onVerdict(before, now *detector.Assessment) []remark {
	if gist(before) == gist(now) {
		return nil
	}
	r := remark{keyword: string(now.Verdict), style: report.StyleOf(now.Verdict), detail: now.Summary}
	if len(now.Reasons) > 0 {
		r.headline, r.detail = fmt.Sprintf(" (%s)", now.Reasons[0].Reason), now.Reasons[0].Sentence
	}
	switch {
	case now.Verdict == detector.Incident && before.Verdict == detector.Incident:
		r.headline += ": the page stays open"
	case now.Verdict == detector.Incident:
		r.headline += ": PAGE"
	case now.Verdict == detector.Healthy && before.Verdict == detector.Incident:
		r.headline += ": the page is resolved"
	case now.Verdict == detector.Healthy && now.Suppress:
		r.headline, r.detail = ": back in sync; noise may be held until other alerts have cleared", ""
	case now.Suppress:
		r.headline += ": no page, and restart noise may be held"
	}
	if e := now.Event; e != nil && e.Operation != "" && now.Holds(detector.BrokerRestarting) {
		r.detail = fmt.Sprintf("%s, broker %d of %d. %s", e.Operation, len(e.Departed()), len(now.Brokers), r.detail)
	}
	return []remark{r}
}

func gist(a *detector.Assessment) string {
	switch {
	case len(a.Reasons) == 0:
		return string(a.Verdict)
	case a.Reasons[0].Reason == detector.Recovering:
		return string(detector.Recovering)
	}
	return fmt.Sprint(a.Reasons[0].Reason, a.Reasons[0].Brokers, a.Suppress)
}

func onPending(t transition.Transition) (all []remark) {
	for _, f := range t.Pending {
		if t.After.Verdict != detector.Incident && f.Reason.Verdict() == detector.Incident {
			all = append(all, remark{keyword: "confirming", style: report.StyleOf(detector.Degraded), headline: fmt.Sprintf(" (%s)", f.Reason), detail: f.Sentence})
		}
	}
	return all
}

func onAdvice(t transition.Transition) (all []remark) {
	for _, a := range t.Advisories {
		all = append(all, remark{keyword: "advisory", style: report.StyleOf(detector.Degraded), headline: fmt.Sprintf(" (%s)", a.Advisory), detail: a.Sentence})
	}
	return all
}

func onSilence(t transition.Transition) (all []remark) {
	for _, b := range t.Brokers {
		if b.State == detector.StateSilent {
			all = append(all, remark{headline: fmt.Sprintf("Broker %d has gone silent while still in its ISRs.", b.ID)})
		}
	}
	return all
}

func onMoves(before, now *detector.Assessment) []remark {
	if before.Cluster == nil || now.Cluster == nil || before.Cluster.Reassigning > 0 || now.Cluster.Reassigning == 0 {
		return nil
	}
	return []remark{{
		keyword: string(now.Verdict), style: report.StyleOf(now.Verdict),
		headline: fmt.Sprintf(": %s moving, %d under-replicated", report.Count(now.Cluster.Reassigning, "partition"), now.Cluster.UnderReplicated),
	}}
}

func onMSK(before, now *detector.Assessment) []remark {
	if before.MSK != nil && now.MSK == nil {
		return []remark{{headline: "What MSK last said is too old to use. Kafka's own evidence decides."}}
	}
	return nil
}

func onEnd(e *detector.Event) []remark {
	if e == nil {
		return nil
	}
	headline := "The event is over, and is filed as " + string(e.Kind)
	if e.Operation != "" {
		headline += " (" + e.Operation + ")"
	}
	return []remark{{headline: headline + "."}}
}
