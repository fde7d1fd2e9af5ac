package monitor

import (
	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/monitor/transition"
)

// logTo is the consumer that every monitor has.
func logTo(log zerolog.Logger) Consumer {
	return func(t transition.Transition) {
		a := t.After
		if t.WentBlind {
			log.Warn().Str("cause", string(a.Blind.Cause)).Str("detail", a.Blind.Detail).Msg("cannot see the cluster")
		} else if t.Sighted {
			log.Info().Str("cluster_id", a.ClusterID).Str("mode", string(a.Cluster.Mode)).
				Int("brokers", a.Cluster.BrokersExpected).Int("partitions", a.Cluster.Partitions).Msg("watching the cluster")
		}
		for _, b := range t.Brokers {
			log.Debug().Int32("broker", int32(b.ID)).Str("state", string(b.State)).Msg("broker changed state")
		}
		if t.VerdictChanged {
			logVerdict(log, a)
		}
		for _, advice := range t.Advisories {
			log.Warn().Str("advisory", string(advice.Advisory)).Msg(advice.Sentence)
		}
		for _, e := range t.Evidence {
			logEvidence(log, e)
		}
		logAlerts(log, t)
		if e := a.Ended; e != nil {
			log.Info().Str("event", e.ID).Str("kind", string(e.Kind)).Str("worst_verdict", string(e.Worst)).Msg("event ended")
		}
	}
}

// logAlerts logs whatever pages as an error. A ticket's cause has a line of its own already.
func logAlerts(log zerolog.Logger, t transition.Transition) {
	for _, a := range t.Raised {
		if a.Name.Severity() == alert.Page {
			log.Error().Str("alert", string(a.Name)).Str("reason", a.Cause).Str("detail", a.Detail).Msg("a page is due")
		}
	}
	for _, a := range t.Resolved {
		if a.Name.Severity() == alert.Page {
			log.Info().Str("alert", string(a.Name)).Str("reason", a.Cause).Msg("a page has resolved")
		}
	}
}

func logVerdict(log zerolog.Logger, a *detector.Assessment) {
	level := zerolog.InfoLevel
	switch a.Verdict {
	case detector.Incident:
		level = zerolog.ErrorLevel
	case detector.Degraded, detector.Unknown:
		level = zerolog.WarnLevel
	case detector.Healthy, detector.Maintenance:
	}
	reasons := make([]string, len(a.Reasons))
	for i, f := range a.Reasons {
		reasons[i] = string(f.Reason)
	}
	log.WithLevel(level).Str("verdict", string(a.Verdict)).Strs("reasons", reasons).Bool("suppress", a.Suppress).Msg(a.Summary)
}

func logEvidence(log zerolog.Logger, e detector.Evidence) {
	switch {
	case e.Available:
		log.Info().Str("evidence", string(e.Kind)).Msg("evidence is available again")
	case e.Permission != "":
		log.Warn().Str("evidence", string(e.Kind)).Str("permission", e.Permission).Msg("evidence is missing for want of a permission")
	case e.Kind == detector.EvidenceCanary: // which logs its own trouble
		log.Info().Str("evidence", string(e.Kind)).Msg("evidence is missing while the canary has trouble of its own")
	default:
		log.Info().Str("evidence", string(e.Kind)).Msg("the cluster does not offer this evidence")
	}
}
