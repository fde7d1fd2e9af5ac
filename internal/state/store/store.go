// Package store gives the detector a memory that outlasts the process: its
// state, past events and their recordings, in one directory.
//
// Whatever is wrong with that directory, watching goes on, nothing waits for
// the disk, and no file that we cannot vouch for is replaced or removed.
package store

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/monitor/transition"
	"rollcall/internal/state/history"
	"rollcall/internal/state/recording"
)

const (
	// The time of the last save tells the next process how long the cluster
	// went unwatched, which matters most while something is going on.
	busyInterval  = 3 * time.Second
	quietInterval = time.Minute
	// patience is how long starting and stopping wait for the disk.
	patience = 5 * time.Second
)

// Options configure a Store.
type Options struct {
	// Dir is made if need be. If it is empty, only the latest events are kept,
	// in memory.
	Dir    string
	Config detector.Config
	// Version is the program's, for recordings to name.
	Version string
	// Memory stands in for a directory.
	Memory Memory
	Logger zerolog.Logger
}

// A Store keeps what comes of a detector's steps. Restore, Keep and Close are
// for the goroutine that steps it; History and Problems are for any.
type Store struct {
	options  Options
	history  history.History
	problems problems
	ids      eventIDs
	writer   *writer // nil without a directory

	// state is all that the store may do with the detector that it restored.
	state interface {
		Save() ([]byte, error)
		ClusterID() string
	}
	recorder *recording.Recorder // nil if it has failed

	// Until Metadata says which cluster this is, the latest of the states that
	// were found is presumed to be its own, and no state is written.
	found      []foundState
	identified bool
	restored   *foundState // until that is logged

	open          *claim // the open event's
	latest, saved *detector.Assessment
	ended         []*detector.Event // since the last save
	savedAlerts   *history.Alerts   // the open event's
	blindness     blindnessFile
}

// Open never fails: what goes wrong becomes a Problem.
func Open(options Options) *Store { return open(options, writeAndSync) }

func open(options Options, write writeFunc) *Store {
	s := &Store{
		options:  options,
		problems: problems{log: options.Logger, details: map[ProblemKind]string{}},
		ids:      eventIDs{taken: map[string]*claim{}},
	}
	if options.Dir != "" {
		s.writer = startWriter(newDirectory(options.Dir, options.Config, write), &s.history, &s.problems, &s.ids)
		select {
		case found := <-s.writer.found:
			s.found, s.blindness = found.states, found.blindness
		case <-time.After(patience):
			options.Logger.Warn().Msgf("%s did not answer within %v; starting without saved state", options.Dir, patience)
		}
	} else {
		s.found = options.Memory.found
		s.history.Restore(options.Memory.events)
	}
	return s
}

// History returns the events.
func (s *Store) History() *history.History { return &s.history }

// Problems returns what is wrong now. Each is also logged, once.
func (s *Store) Problems() []Problem { return s.problems.list() }

// Restore is called before each step, with that step's Metadata. It returns a
// detector to go on with, or nil if the last one stands: there is one for the
// first step, and another if the presumed state proves not to be the cluster's.
func (s *Store) Restore(m *detector.Metadata) *detector.Detector {
	var from *foundState
	if len(s.found) > 0 {
		from = &s.found[0]
	}
	presumed := from
	if !s.identified && m != nil {
		from = s.identify(m.ClusterID)
	}
	if s.state != nil && from == presumed {
		return nil
	}
	return s.begin(from)
}

// Presumed returns a detector as the first step will find it. Its steps are not kept.
func (s *Store) Presumed() *detector.Detector {
	if len(s.found) > 0 {
		if d, err := detector.Restore(s.options.Config, s.found[0].Detector, nil); err == nil {
			return d
		}
	}
	return detector.New(s.options.Config)
}

// Keep is told of each step before anyone else, as it settles the ids of a's events.
func (s *Store) Keep(o detector.Observation, a *detector.Assessment) {
	if a.Ended != nil {
		a.Ended, s.open = s.named(a.Ended), nil
	}
	if a.Event != nil {
		a.Event = s.named(a.Event)
	}
	if s.restored != nil {
		s.logRestored(s.restored, a)
		s.restored = nil
	}
	s.history.Observe(a)
	if s.latest = a; s.writer == nil {
		return
	}
	s.writer.raisePanic()
	if a.Ended != nil {
		s.ended = append(s.ended, a.Ended)
		s.problems.clear(RecordingFull)
	}
	s.record(o, a)
	if changed := transition.Between(s.saved, a).Significant(); s.identified && (changed || s.due()) {
		s.save(changed)
	}
}

// Close saves once more, and waits a short time for the disk.
func (s *Store) Close() {
	if s.writer == nil {
		return
	}
	if s.identified {
		s.save(false)
	}
	close(s.writer.stop)
	select {
	case <-s.writer.done:
	case <-time.After(patience):
		s.options.Logger.Warn().Msgf("%s did not answer within %v; stopping without a last save", s.options.Dir, patience)
	}
}

// begin takes a state that has been restored before, or nil.
func (s *Store) begin(from *foundState) *detector.Detector {
	var state []byte
	if s.open = nil; from != nil {
		state = from.Detector
		if e := from.openEvent(); e != nil {
			s.open = s.ids.claim(e, cmp.Or(from.EventID, e.ID))
		}
	}
	d, err := detector.Restore(s.options.Config, state, nil)
	if err != nil {
		d, state = detector.New(s.options.Config), nil
	}
	s.state, s.ended = d, nil
	s.recorder = recording.NewRecorder(d, s.options.Config, state, s.options.Version)
	return d
}

func (s *Store) named(e *detector.Event) *detector.Event {
	if !s.open.isFor(e) {
		s.open = s.ids.claim(e, "")
	}
	return withID(e, s.ids.of(s.open))
}

// identify returns the cluster's own state, if one was found.
func (s *Store) identify(clusterID string) *foundState {
	found := s.found
	s.found, s.identified = nil, true
	s.history.Identify(clusterID)
	if own := slices.IndexFunc(found, func(f foundState) bool { return f.ClusterID == clusterID }); own >= 0 {
		s.restored = &found[own]
	} else if len(found) > 0 {
		s.problems.set(OtherCluster, fmt.Sprintf(
			"%s is the state of cluster %.64q, and the brokers are cluster %.64q; it is left as it is, and watching starts afresh",
			found[0].path, found[0].ClusterID, clusterID))
	}
	return s.restored
}

func (s *Store) logRestored(state *foundState, a *detector.Assessment) {
	log := s.options.Logger.With().Str("file", state.path).Stringer("age", a.At.Sub(state.SavedAt).Round(time.Second)).Logger()
	log.Info().Msg("state restored")
	for _, b := range a.Brokers {
		if b.Departure == detector.Unseen {
			log.Warn().Int32("broker", int32(b.ID)).
				Msg("the state is too old to vouch for how this broker left, or missed it; its absence suppresses nothing")
		}
	}
}

func (s *Store) record(o detector.Observation, a *detector.Assessment) {
	if s.recorder == nil {
		return
	}
	event := ""
	if a.Event != nil && s.identified && s.writer.records(a.Event.ID) {
		event = a.Event.ID
	}
	if err := s.recorder.Record(recording.Round{Observation: o, Live: recording.JudgementOf(a)}, event); err != nil {
		s.stopRecording(err)
	}
}

func (s *Store) stopRecording(err error) {
	s.recorder = nil
	s.options.Logger.Error().Err(err).Msg("no more events will be recorded")
}

func (s *Store) due() bool {
	a, interval := s.latest, quietInterval
	if a.Event != nil || len(a.Pending) > 0 {
		interval = busyInterval
	}
	return s.saved == nil || len(s.ended) > 0 || a.At.Sub(s.saved.At).Abs() >= interval
}

func (s *Store) save(changed bool) {
	a := s.latest
	b := batch{events: s.ended}
	// The state holds the open event too. This copy survives the state's loss.
	// Its alerts are in this copy alone.
	if a.Event != nil {
		if alerts := s.history.Alerts(a.Event); changed || alerts != s.savedAlerts {
			b.events, s.savedAlerts = append(b.events, a.Event), alerts
		}
	}
	if s.recorder != nil {
		var err error
		if b.chunks, err = s.recorder.Flush(); err != nil {
			s.stopRecording(err)
		}
	}
	if state, err := s.state.Save(); err != nil {
		s.options.Logger.Error().Err(err).Msg("cannot save the detector's state")
	} else {
		b.state = s.stateFile(state)
	}
	s.writer.submit(b)
	s.saved, s.ended = a, nil
}

func (s *Store) stateFile(state []byte) *stateFile {
	return &stateFile{signature{stateFormat, formatVersion}, s.state.ClusterID(), s.latest.At.UTC(), state, transition.EventID(s.latest)}
}
