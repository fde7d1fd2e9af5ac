package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/monitor/gate"
	"rollcall/internal/panics"
	"rollcall/internal/state/store"
)

const (
	// patience is how long starting, stopping and an answer wait for the disk.
	patience = 3 * time.Second
	// retryInterval is how often a change that could not be saved is tried again.
	retryInterval = 5 * time.Second
)

// Options are a store's surroundings.
type Options struct {
	Settings
	// Dir is the cluster's state directory. It may be empty.
	Dir          string
	KafkaCluster string
	Logger       zerolog.Logger
	// Alerts gives those of the latest round.
	Alerts func() alert.Status
	// Memory is that of the store that this one replaces.
	Memory Memory
}

// A Memory carries declarations over a change of settings, whether or not they could be saved.
type Memory struct {
	list entries
	// path is the file that list has taken account of, if any.
	path    string
	unsaved bool
}

// A Monitor is the one that has the store among its sources.
type Monitor interface {
	Follow() gate.Rounds
	Problems() []store.Problem
}

// A Store holds one cluster's declarations, and is a monitor.Source. Without a
// token it holds none, not even saved ones, since nobody could end them.
type Store struct {
	options Options
	monitor Monitor
	// path is empty if nothing is saved.
	path string
	save func(path string, list entries) error
	// saves asks the one goroutine that writes, which answers on the channel that it is sent.
	saves    chan chan error
	restored chan struct{}

	mu   sync.Mutex
	list entries
	// clusterID is that of the cluster that last answered.
	clusterID string
	// changes counts those to the list. filledAt is the time of the first round that knew of them all, or zero.
	changes, savedChanges int
	filledAt              time.Time
	diskErr               error
}

// New touches nothing. Call Attach before the monitor runs.
func New(o Options) *Store {
	s := &Store{options: o, save: save, saves: make(chan chan error), restored: make(chan struct{})}
	if !o.On() {
		return s
	}
	if o.Dir != "" {
		s.path = filepath.Join(o.Dir, fileName)
	}
	if s.list = o.Memory.list; o.Memory.unsaved || len(s.list) > 0 && o.Memory.path != s.path {
		s.changes++
	}
	return s
}

// Memory is called once Run has ended.
func (s *Store) Memory() Memory {
	if !s.options.On() {
		return s.options.Memory
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return Memory{s.list, cmp.Or(s.path, s.options.Memory.path), s.changes != s.savedChanges}
}

// Attach reads what was saved, so that the monitor's first round has it.
func (s *Store) Attach(m Monitor) {
	if s.monitor = m; s.path == "" {
		return
	}
	go s.restore()
	select {
	case <-s.restored:
	case <-time.After(patience):
		s.options.Logger.Warn().Msgf("%s did not answer within %v; its declarations take effect when it does", s.path, patience)
	}
}

func (s *Store) restore() {
	defer close(s.restored)
	found, err := load(s.path, time.Now())
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.noteDisk(err); s.options.Memory.path == s.path {
		return // the memory is newer, and what it lacks has been ended
	}
	found = found.without(func(e entry) bool { return s.list.index(e.ID) >= 0 })
	s.list = slices.Concat(found, s.list)
	for _, e := range found {
		describe(s.options.Logger.Info(), e.Declaration).Msg("declaration restored")
	}
}

// Run saves changes until ctx ends.
func (s *Store) Run(ctx context.Context) {
	if s.path == "" {
		return
	}
	done := make(chan struct{})
	go func() {
		defer panics.Recover(ctx)
		defer close(done)
		<-s.restored
		s.keepSaving(ctx)
	}()
	<-ctx.Done()
	select {
	case <-done:
	case <-time.After(patience):
	}
}

func (s *Store) keepSaving(ctx context.Context) {
	for {
		var retry <-chan time.Time
		if s.flush() != nil {
			retry = time.After(retryInterval)
		}
		select {
		case <-ctx.Done():
			return
		case result := <-s.saves:
			result <- s.flush()
		case <-retry:
		}
	}
}

// flush returns nil once the file has every change so far.
func (s *Store) flush() error {
	s.mu.Lock()
	list, changes, saved := s.list, s.changes, s.savedChanges
	s.mu.Unlock()
	if changes == saved {
		if len(s.Problems()) == 0 {
			return nil
		}
		// The file was unusable at the start. That problem ends when it is removed.
		_, err := load(s.path, time.Now())
		return s.noteSaved(changes, err)
	}
	if slices.ContainsFunc(s.monitor.Problems(), func(p store.Problem) bool { return p.Kind == store.Locked }) {
		return fmt.Errorf("another rollcall is using %s", s.options.Dir)
	}
	return s.noteSaved(changes, s.save(s.path, list))
}

func (s *Store) noteSaved(changes int, err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.noteDisk(err); err == nil {
		s.savedChanges = changes
	}
	return err
}

// noteDisk needs the lock.
func (s *Store) noteDisk(err error) {
	if err != nil && s.diskErr == nil {
		s.options.Logger.Warn().Msg(err.Error())
	}
	s.diskErr = err
}

// awaitSaved says why the changes so far would not survive a restart, if they would not.
func (s *Store) awaitSaved(ctx context.Context) error {
	if s.path == "" {
		return errors.New("it is running without a state directory (ROLLCALL_STATE_DIR)")
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for result, saves := make(chan error, 1), s.saves; ; saves = nil {
		select {
		case saves <- result:
		case err := <-result:
			return err
		case <-ctx.Done():
			return fmt.Errorf("%s has not answered; saving goes on", s.options.Dir)
		}
	}
}

// Problems returns what is wrong with the file.
func (s *Store) Problems() []store.Problem {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.diskErr == nil {
		return nil
	}
	kind := store.Unwritable
	if _, ok := errors.AsType[*unusableError](s.diskErr); ok {
		kind = store.UnusableFile
	}
	return []store.Problem{{Kind: kind, Detail: s.diskErr.Error()}}
}

// Fill adds the declarations that are in force.
func (s *Store) Fill(o *detector.Observation) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if o.Metadata != nil {
		s.clusterID = o.Metadata.ClusterID
	}
	if s.filledAt.IsZero() {
		s.filledAt = o.At
	}
	s.expire(o.At)
	o.Declarations = s.list.concerning(s.clusterID)
}

func (s *Store) inForce() List {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now().UTC()
	return List{s.options.KafkaCluster, s.clusterID, now, append([]detector.Declaration{}, s.list.unexpired(now).concerning(s.clusterID)...)}
}

// expire needs the lock. The file can wait, since what has expired is not read from it.
func (s *Store) expire(now time.Time) {
	for _, e := range s.list {
		if !now.Before(e.End) {
			describe(s.options.Logger.Info(), e.Declaration).Msg("declaration expired")
		}
	}
	s.list = s.list.unexpired(now)
}

func (s *Store) apply(c change, answer *Answer) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.expire(time.Now())
	list, err := c(s.list, answer)
	if err == nil && (answer.Declared != nil || len(answer.Ended) > 0) {
		s.list, s.changes, s.filledAt = list, s.changes+1, time.Time{}
	}
	return err
}

// knewOfChanges reports whether a round had every change so far.
func (s *Store) knewOfChanges(a *detector.Assessment) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	// An assessment's time may have been rounded. Rounds are much further apart than that.
	return !s.filledAt.IsZero() && s.filledAt.Sub(a.At) <= time.Millisecond
}

func describe(line *zerolog.Event, d detector.Declaration) *zerolog.Event {
	line = line.Str("declaration", d.ID).Str("kind", string(d.Kind)).Time("end", d.End).Str("declared_reason", d.Reason)
	if s := (Subject{d.Brokers, d.Rack}); !s.isEmpty() {
		line = line.Stringer("for", s)
	}
	return line
}
