package alert

import "time"

// BlindBudget is how much blindness adds up to a page.
const BlindBudget = 2 * time.Minute

// blindness adds up the time in which the cluster could not be judged. Sight drains it at half the rate,
// so being blind for over a third of the time pages in the end.
type blindness struct {
	total time.Duration
	// spells counts the times that sight was lost since total was last zero.
	spells        int
	blind, paging bool
}

// step returns the time left until the page, while blind and not yet paging.
func (b *blindness) step(elapsed time.Duration, sees bool) time.Duration {
	if elapsed >= StuckAfter { // the process was frozen or stuck
		b.lose(elapsed)
		elapsed = 0
	}
	if !sees {
		if b.lose(elapsed); b.paging {
			return 0
		}
		return BlindBudget - b.total
	}
	b.blind, b.total = false, max(b.total-elapsed/2, 0)
	// One outage is over when it ends. Sight that comes and goes must first stay.
	if b.spells == 1 && b.paging {
		b.total = BlindBudget / 2
	}
	b.paging = b.paging && b.total > BlindBudget/2
	if b.total == 0 {
		b.spells = 0
	}
	return 0
}

func (b *blindness) lose(elapsed time.Duration) {
	if !b.blind {
		b.spells++
	}
	b.blind, b.total = true, min(b.total+elapsed, BlindBudget)
	b.paging = b.paging || b.total == BlindBudget
}
