package detector

import "time"

// rateWindow is how far back the catch-up estimate looks.
const rateWindow = time.Minute

// catchUp follows a listed broker that has missing replicas. Its two clocks
// run only while that is so, and only its being whole for the confirm time
// resets them.
type catchUp struct {
	Spent time.Duration `json:"spent"`
	// Stalled is the part of Spent since the last progress.
	Stalled time.Duration `json:"stalled"`
	Running bool          `json:"running,omitempty"`
	// Unseen means that it was found behind as a gap ended, so it may have been restarted.
	Unseen bool `json:"unseen,omitempty"`

	// Progress is a new low in either figure. A follower's offsets can
	// advance while its lag grows, so advancing is not progress.
	FewestMissing int      `json:"fewest_missing"`
	MostMissing   int      `json:"most_missing"`
	LeastLag      *reading `json:"least_lag,omitempty"`
	// Recent holds the readings of the last rateWindow, the oldest first.
	Recent []reading `json:"recent,omitempty"`
}

// A reading is one sweep's measure of a broker's lag.
type reading struct {
	At      time.Time `json:"at"`
	Lag     int64     `json:"lag"`
	Missing int       `json:"missing"`
	// Unmeasured counts the missing replicas that Lag leaves out.
	Unmeasured int `json:"unmeasured,omitempty"`
}

// startOver takes the lows from here on. It is no progress in itself.
func (c *catchUp) startOver(missing int) {
	c.FewestMissing, c.MostMissing, c.LeastLag, c.Recent = missing, missing, nil, nil
}

func followCatchUp(b *brokerView, lag lagSum) {
	if b.CatchUp == nil && b.behind() {
		b.CatchUp = &catchUp{Unseen: b.t.elapsed == 0}
	}
	c := b.CatchUp
	if c == nil {
		return
	}
	if c.Running {
		c.Spent += b.t.elapsed
		if b.counts.certainlyMissing() > 0 {
			c.Stalled += b.t.elapsed
		}
	}
	if c.Running = b.behind(); b.gone() {
		return
	}

	missing := b.counts.Missing
	if missing > c.MostMissing {
		c.startOver(missing)
	}
	if missing < c.FewestMissing {
		c.FewestMissing, c.Stalled = missing, 0
	}
	if missing > 0 && lag.replicas > 0 {
		c.read(reading{At: b.t.now, Lag: lag.offsets, Missing: missing, Unmeasured: max(missing-lag.replicas, 0)})
	}
}

func (c *catchUp) read(r reading) {
	least := c.LeastLag
	switch {
	case least != nil && r.Unmeasured > least.Unmeasured:
		// A sum over fewer replicas is lower for no good reason.
	case least != nil && r.Lag < least.Lag:
		c.LeastLag, c.Stalled = &r, 0
	case least == nil || r.Unmeasured < least.Unmeasured:
		c.LeastLag = &r
	}

	c.Recent = append(c.Recent, r)
	for len(c.Recent) > 2 && r.At.Sub(c.Recent[0].At) > rateWindow {
		c.Recent = c.Recent[1:]
	}
}

// lag is the latest reading, if there is one.
func (c *catchUp) lag() (int64, bool) {
	if c == nil || len(c.Recent) == 0 {
		return 0, false
	}
	return c.Recent[len(c.Recent)-1].Lag, true
}

// estimate is the time left at the recent rate; zero if it is not getting
// there. Where lag covers only a sample, it goes by the missing replicas.
func (c *catchUp) estimate() time.Duration {
	if c == nil || len(c.Recent) < 2 {
		return 0
	}
	last := c.Recent[len(c.Recent)-1]
	from, was, is := c.Recent[0].At, int64(c.Recent[0].Missing), int64(last.Missing)
	if last.Unmeasured == 0 {
		// From the peak: the lag often grows for a moment after a return.
		was, is = last.Lag, last.Lag
		for _, r := range c.Recent {
			if r.Unmeasured == 0 && r.Lag > was {
				from, was = r.At, r.Lag
			}
		}
	}
	if was <= is {
		return 0
	}
	const longest = 100 * time.Hour
	left := float64(last.At.Sub(from)) * float64(is) / float64(was-is)
	return max(time.Duration(min(left, float64(longest))).Round(time.Second), time.Second)
}

// stallsAt is when a broker that is behind runs out of budget. It is zero
// while all that the broker lacks has an excuse.
func (b *brokerView) stallsAt() time.Time {
	if !b.behind() || b.counts.certainlyMissing() == 0 {
		return time.Time{}
	}
	return later(b.t.now.Add(b.t.config.StallBudget-b.CatchUp.Stalled), b.declaredUntil())
}

func (b *brokerView) stalled() bool { return b.t.lasted(b.stallsAt(), 0) }
