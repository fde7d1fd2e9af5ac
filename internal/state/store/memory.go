package store

import (
	"rollcall/detector"
)

// A Memory is what a store without a directory hands to the next one in the same process.
type Memory struct {
	found  []foundState
	events []*detector.Event
}

// Memory is called after Close. Where the detector may have been stopped in
// mid-step, it is not sound, and only the events are kept.
func (s *Store) Memory(sound bool) Memory {
	m := Memory{found: s.found, events: s.history.Events()}
	if s.identified && s.latest != nil && sound {
		if state, err := s.state.Save(); err == nil {
			m.found = []foundState{{s.stateFile(state), "memory"}}
		}
	}
	return m
}
