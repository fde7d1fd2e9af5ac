package daemon

import (
	"slices"

	"github.com/rs/zerolog"

	"rollcall/detector"
)

// A journal logs what has changed since the previous assessment.
type journal struct {
	log      zerolog.Logger
	previous detector.Assessment
}

func (j *journal) note(a *detector.Assessment) {
	j.noteSight(a)
	j.noteBrokers(a)
	j.noteVerdict(a)
	j.noteAdvisories(a)
	j.noteEvidence(a)
	if e := a.Ended; e != nil {
		j.log.Info().Str("event", e.ID).Str("kind", string(e.Kind)).Str("worst_verdict", string(e.Worst)).Msg("event ended")
	}
	j.previous = *a
}

func (j *journal) noteSight(a *detector.Assessment) {
	was := j.previous.Blind
	switch {
	case a.Blind != nil && (was == nil || was.Cause != a.Blind.Cause):
		j.log.Warn().Str("cause", string(a.Blind.Cause)).Str("detail", a.Blind.Detail).Msg("cannot see the cluster")
	case a.Cluster != nil && j.previous.Cluster == nil:
		j.log.Info().Str("cluster_id", a.ClusterID).Str("mode", string(a.Cluster.Mode)).
			Int("brokers", a.Cluster.BrokersExpected).Int("partitions", a.Cluster.Partitions).Msg("watching the cluster")
	}
}

func (j *journal) noteBrokers(a *detector.Assessment) {
	for _, b := range a.Brokers {
		if !slices.ContainsFunc(j.previous.Brokers, func(was detector.Broker) bool { return was.ID == b.ID && was.State == b.State }) {
			j.log.Debug().Int32("broker", int32(b.ID)).Str("state", string(b.State)).Msg("broker changed state")
		}
	}
}

func (j *journal) noteVerdict(a *detector.Assessment) {
	sameReasons := slices.EqualFunc(a.Reasons, j.previous.Reasons, func(a, b detector.Finding) bool {
		return a.Reason == b.Reason && slices.Equal(a.Brokers, b.Brokers)
	})
	if sameReasons && a.Verdict == j.previous.Verdict && a.Suppress == j.previous.Suppress {
		return
	}
	reasons := make([]string, len(a.Reasons))
	for i, f := range a.Reasons {
		reasons[i] = string(f.Reason)
	}
	j.log.WithLevel(level(a.Verdict)).Str("verdict", string(a.Verdict)).Strs("reasons", reasons).Bool("suppress", a.Suppress).Msg(a.Summary)
}

func level(v detector.Verdict) zerolog.Level {
	switch v {
	case detector.Incident:
		return zerolog.ErrorLevel
	case detector.Degraded, detector.Unknown:
		return zerolog.WarnLevel
	default:
		return zerolog.InfoLevel
	}
}

func (j *journal) noteAdvisories(a *detector.Assessment) {
	for _, advice := range a.Advisories {
		if !slices.ContainsFunc(j.previous.Advisories, func(was detector.Advice) bool { return was.Advisory == advice.Advisory }) {
			j.log.Warn().Str("advisory", string(advice.Advisory)).Msg(advice.Sentence)
		}
	}
}

func (j *journal) noteEvidence(a *detector.Assessment) {
	for _, e := range a.Evidence {
		i := slices.IndexFunc(j.previous.Evidence, func(was detector.Evidence) bool { return was.Kind == e.Kind })
		switch {
		case i < 0 && e.Available, i >= 0 && j.previous.Evidence[i] == e:
		case e.Available:
			j.log.Info().Str("evidence", string(e.Kind)).Msg("evidence is available again")
		case e.Permission != "":
			j.log.Warn().Str("evidence", string(e.Kind)).Str("permission", e.Permission).Msg("evidence is missing for want of a permission")
		default:
			j.log.Info().Str("evidence", string(e.Kind)).Msg("the cluster does not offer this evidence")
		}
	}
}
