package detector

import "time"

const (
	// blindPolls is how many polls may go by without usable Metadata.
	blindPolls = 3
	// longestTrustedGap is the longest gap across which we still trust how a
	// broker left: in more, it could have come back and crashed.
	longestTrustedGap = 5 * time.Minute
)

func (c *Config) blindAfter() time.Duration { return blindPolls * max(c.PollInterval, round) }

// visibility is how much of our cluster a step can see. Its values are stored.
type visibility uint8

const (
	blind visibility = iota
	otherCluster
	brokersOnly // no topics
	full
)

// watch keeps the steady clock, and knows how continuously the cluster has been watched.
type watch struct {
	ClusterID  string        `json:"cluster_id"`
	Now        time.Time     `json:"now"`
	Skew       time.Duration `json:"skew"`
	Continuity continuity    `json:"watch"`
}

type continuity struct {
	Visibility visibility `json:"sight"`
	// LastSeen is the latest step that saw everything.
	LastSeen time.Time `json:"last_seen,omitzero"`
	// Resumed is when the latest gap ended. Metadata from before it does not
	// count as having watched a broker.
	Resumed time.Time `json:"resumed,omitzero"`
	// Broken is set from a gap until the step that next sees the brokers.
	Broken bool `json:"broken,omitempty"`
	// SinceWhole means no gap since the cluster was last whole.
	SinceWhole bool `json:"since_whole,omitempty"`
	// OtherSince is when another cluster began to answer.
	OtherSince time.Time `json:"stranger_since,omitzero"`
}

// A gap is a time in which the cluster went unwatched. Budgets go on through
// it; whatever rests on having watched does not. The zero value is no gap.
type gap struct {
	lastSeen time.Time
	// ended means that this step sees more than the last one did.
	ended bool

	// What it has made too old to use.
	voidsMetadata, voidsConfigs, voidsExcuses, voidsIncident, voidsEvent, voidsAll bool
}

func (w *watch) advance(o *Observation, c *Config) (*tick, gap) {
	g := gap{lastSeen: w.Continuity.LastSeen}
	t := &tick{config: c, at: o.At, first: o.First, elapsed: w.keepTime(o, c, &g)}
	t.now, t.skew, t.asked = w.Now, w.Skew, w.Now.Add(-o.MetadataAge)
	t.visibility = w.look(t, o, &g)

	seen := &w.Continuity
	if t.visibility < brokersOnly {
		seen.Broken = true
	} else if seen.Broken || t.visibility > seen.Visibility {
		seen.resume(t, &g)
	}
	if t.visibility == blind {
		seen.SinceWhole = false
	}
	if t.visibility == full {
		seen.LastSeen = t.now
	}
	seen.Visibility = t.visibility
	t.clusterID, t.otherSince, t.resumed = w.ClusterID, seen.OtherSince, seen.Resumed
	return t, g
}

// keepTime advances the steady clock, and returns how much of the advance was watched.
func (w *watch) keepTime(o *Observation, c *Config, g *gap) time.Duration {
	previous := w.Now
	w.Skew += o.ClockStep
	w.Now = o.At.Add(-w.Skew).UTC()
	pause := w.Now.Sub(previous)
	switch {
	case previous.IsZero():
		w.Continuity.Broken = true
		return 0
	case pause < -round:
		// The clock was set back while nothing ran: any time may have passed.
		w.Skew, w.Now = w.Skew+pause, previous
		g.voidsExcuses, pause = true, forgetAfter
	case pause <= timing.longestPause && !o.First && o.ClockStep <= timing.longestPause:
		// To the process, a suspended machine looks like a clock set forwards.
		return max(pause, 0)
	}

	if pause > max(c.SuppressLimit, c.RestartBudget) {
		w.startAfresh(g)
	}
	// Unlike a blind time, a time without steps exported nothing, so an old incident would be a new page.
	g.voidsIncident = pause >= forgetAfter
	g.voidsEvent = pause > max(c.Linger, longestTrustedGap)
	g.voidsConfigs = o.First
	g.voidsExcuses = g.voidsExcuses || o.ClockStep > longestTrustedGap
	w.Continuity.Broken = true
	return 0
}

// look adopts another cluster once that has answered for the linger.
func (w *watch) look(t *tick, o *Observation, g *gap) visibility {
	m := o.Metadata
	if m == nil || o.MetadataAge > t.config.blindAfter() {
		return blind
	}
	if m.ClusterID != "" && w.ClusterID != "" && m.ClusterID != w.ClusterID {
		if since(&w.Continuity.OtherSince, true, t.now); t.age(w.Continuity.OtherSince) < t.config.memory() {
			return otherCluster
		}
		w.startAfresh(g)
	}
	w.Continuity.OtherSince = time.Time{}
	if m.ClusterID != "" {
		w.ClusterID = m.ClusterID
	}
	if len(m.Topics) == 0 {
		return brokersOnly
	}
	return full
}

// startAfresh forgets everything but the time.
func (w *watch) startAfresh(g *gap) {
	*w = watch{Now: w.Now, Skew: w.Skew}
	g.voidsAll = true
}

func (c *continuity) resume(t *tick, g *gap) {
	g.ended, g.voidsMetadata = true, c.Broken
	t.elapsed = 0
	c.Resumed = t.asked
	if c.Visibility == full && !t.first {
		// Only we were paused, and the Metadata at hand may be from before.
		c.Resumed = t.now.Add(-round)
	}
	c.Broken, c.SinceWhole = false, false
	if !c.LastSeen.IsZero() {
		t.unwatched = t.age(c.LastSeen)
	}
	g.voidsExcuses = g.voidsExcuses || t.unwatched > min(longestTrustedGap, t.config.RestartBudget)
}

// unbrokenSince reports whether there has been no gap since the cluster was last whole.
func (w *watch) unbrokenSince(whole wholeness) bool {
	c := &w.Continuity
	c.SinceWhole = c.SinceWhole || c.Visibility == full && whole.isWhole()
	return c.SinceWhole
}

// A tick is the time of one step, and how much it can see.
type tick struct {
	config     *Config
	visibility visibility
	// clusterID is that of the cluster being judged, which is not always the one that answers.
	clusterID  string
	otherSince time.Time
	// first marks the first step of a process.
	first bool
	// declarations are those in force, each with the brokers of its rack.
	declarations []Declaration

	// at is on the wall clock, and every other time on the steady clock.
	at, now time.Time
	skew    time.Duration
	// asked is when the observation's Metadata was asked for, and resumed when the latest gap ended.
	asked, resumed time.Time
	// elapsed is the watched time since the previous step: zero after a gap.
	elapsed time.Duration
	// unwatched is the length of the gap that this step ends, if any.
	unwatched time.Duration
}

func (t *tick) age(start time.Time) time.Duration { return t.now.Sub(start) }

// lasted reports whether something that began at start has lasted for length.
// A zero start means that it has not begun.
func (t *tick) lasted(start time.Time, length time.Duration) bool {
	return !start.IsZero() && t.age(start) >= length
}

// wall converts a time on the steady clock.
func (t *tick) wall(steady time.Time) time.Time {
	if steady.IsZero() {
		return steady
	}
	return steady.Add(t.skew).In(t.at.Location())
}

// since keeps *start at the time when a condition began, and zero while it is false.
func since(start *time.Time, condition bool, now time.Time) {
	if !condition {
		*start = time.Time{}
	} else if start.IsZero() {
		*start = now
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
