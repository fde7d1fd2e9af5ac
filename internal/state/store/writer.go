package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"rollcall/detector"
	"rollcall/internal/panics"
	"rollcall/internal/state/history"
	"rollcall/internal/state/recording"
)

const (
	// retryInterval is how often a lock or a failed write is tried again.
	retryInterval = 5 * time.Second
	// slowAfter is how long the disk may take before that is a problem.
	slowAfter = 10 * time.Second
	// maxBacklog pauses recording while so many bytes wait for the disk.
	maxBacklog = 2 << 20
)

// A batch is what waits to be written.
type batch struct {
	state     *stateFile
	blindness *blindnessFile
	events    []*detector.Event
	chunks    []recording.Chunk
}

// merge adds a later batch. A state, or an event, replaces its earlier version.
func (b *batch) merge(later batch) {
	b.state, b.blindness = cmp.Or(later.state, b.state), cmp.Or(later.blindness, b.blindness)
	for _, e := range later.events {
		b.events = append(slices.DeleteFunc(b.events, func(old *detector.Event) bool { return old.ID == e.ID }), e)
	}
	b.events = b.events[max(len(b.events)-history.MaxEvents, 0):]
	b.chunks = append(b.chunks, later.chunks...)
}

// A writer is the one goroutine that touches the disk. Nobody waits for it:
// its mutex is never held across a system call.
type writer struct {
	dir      *directory
	history  *history.History
	problems *problems
	ids      *eventIDs

	found            chan inventory // sent once
	wake, stop, done chan struct{}

	mu        sync.Mutex
	waiting   batch
	backlog   int // bytes of chunks, those being written included
	lockedOut bool
	panicked  *panics.Panic
	fullEvent string
	newPart   bool // the part being recorded cannot go on
}

func startWriter(dir *directory, h *history.History, p *problems, ids *eventIDs) *writer {
	w := &writer{
		dir: dir, history: h, problems: p, ids: ids,
		found: make(chan inventory, 1),
		wake:  make(chan struct{}, 1), stop: make(chan struct{}), done: make(chan struct{}),
	}
	go w.run()
	return w
}

func (w *writer) submit(b batch) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.waiting.merge(b)
	w.backlog += size(b.chunks)
	select {
	case w.wake <- struct{}{}:
	default:
	}
}

// records reports whether this round of an event should be recorded.
func (w *writer) records(event string) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	interrupt := w.newPart
	w.newPart = false
	return !interrupt && !w.lockedOut && w.backlog < maxBacklog && event != w.fullEvent
}

// raisePanic moves the writer's panic to the store's goroutine, whose owner can recover from it.
func (w *writer) raisePanic() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.panicked != nil {
		panic(w.panicked.Value + "\n\n" + string(w.panicked.Stack))
	}
}

func (w *writer) run() {
	defer close(w.done)
	defer w.dir.lock.release()
	defer func() {
		if value := recover(); value != nil {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.panicked = new(panics.Of(value))
		}
	}()

	w.timed(func() { w.found <- w.open() })
	retry := time.NewTicker(retryInterval)
	defer retry.Stop()
	for {
		select {
		case <-w.wake:
		case <-retry.C:
		case <-w.stop:
			w.flush()
			return
		}
		w.timed(w.flush)
	}
}

func (w *writer) timed(work func()) {
	raised := make(chan struct{})
	slow := time.AfterFunc(slowAfter, func() {
		w.problems.set(SlowDisk, w.describeSlow())
		close(raised)
	})
	work()
	if !slow.Stop() {
		<-raised
	}
	w.problems.clear(SlowDisk)
}

func (w *writer) describeSlow() string {
	return fmt.Sprintf("%s is slow or hung; watching goes on, and saving resumes when it answers", w.dir.path)
}

// An inventory is what earlier processes have left.
type inventory struct {
	states    []foundState
	blindness blindnessFile
}

// open reads what there is even from a disk that cannot be locked, such as a
// read-only one, but never from under another daemon.
func (w *writer) open() (found inventory) {
	_, err := w.dir.lock.acquire()
	if !errors.Is(err, errLocked) {
		found = w.survey()
	}
	w.report(err)
	return found
}

func (w *writer) survey() inventory {
	states, stored := w.dir.survey()
	for _, path := range slices.Concat(w.dir.events.paths(), w.dir.recordings.paths()) {
		w.ids.found(idOf(path))
	}
	var events []*detector.Event
	for _, file := range stored {
		if events = append(events, file.Event); file.Alerts != nil {
			w.history.AddAlerts(file.Event, *file.Alerts)
		}
	}
	w.history.Restore(events)
	return inventory{states, w.dir.latestBlindness()}
}

func (w *writer) flush() {
	fresh, err := w.dir.lock.acquire()
	if fresh {
		w.survey()
	}
	w.mu.Lock()
	b := w.waiting
	w.waiting = batch{}
	w.mu.Unlock()

	taken := size(b.chunks)
	switch {
	case errors.Is(err, errLocked):
		b = batch{} // the daemon that has the lock is keeping these events
	case err == nil:
		err = w.write(&b)
	}
	w.mu.Lock()
	w.backlog -= taken - size(b.chunks)
	b.merge(w.waiting)
	w.waiting = b
	w.mu.Unlock()
	w.report(err)
}

// write leaves in b what could not be written. The state goes last: once it is
// saved, an event that it has closed exists nowhere but in its own file.
func (w *writer) write(b *batch) error {
	var blindnessErr, eventErr, chunkErr, stateErr error
	if b.blindness != nil {
		if blindnessErr = w.dir.saveBlindness(b.blindness); blindnessErr == nil {
			b.blindness = nil
		}
	}
	b.events = slices.DeleteFunc(b.events, func(e *detector.Event) bool {
		err := w.dir.saveEvent(withID(e, w.confirm(e.ID)), w.history.Alerts(e))
		eventErr = cmp.Or(eventErr, err)
		return err == nil
	})
	b.chunks = slices.DeleteFunc(b.chunks, func(c recording.Chunk) bool {
		if chunkErr == nil {
			chunkErr = w.record(c)
		}
		return chunkErr == nil
	})
	if b.state != nil {
		if b.state.EventID != "" {
			b.state.EventID = w.confirm(b.state.EventID)
		}
		if stateErr = w.dir.saveState(b.state); stateErr == nil {
			b.state = nil
		}
	}
	return cmp.Or(stateErr, eventErr, chunkErr, blindnessErr)
}

func (w *writer) confirm(event string) string { return w.ids.confirm(event, w.dir.heldByAnother) }

// record returns an error only if the chunk is worth trying again.
func (w *writer) record(c recording.Chunk) error {
	if c.StartsPart {
		c.Event = w.confirm(c.Event)
	}
	err := w.dir.recordings.add(c)
	switch {
	case errors.Is(err, errRecordingFull):
		w.problems.set(RecordingFull, fmt.Sprintf(
			"the recording of event %s has reached its cap of %d MiB, and the rest of that event goes unrecorded",
			c.Event, recording.MaxBytes>>20))
		w.mu.Lock()
		w.fullEvent = c.Event
		w.mu.Unlock()
	case errors.Is(err, errRecordingLost):
		w.mu.Lock()
		w.newPart = true
		w.mu.Unlock()
	default:
		return err
	}
	return nil
}

func (w *writer) report(err error) {
	lockedOut := errors.Is(err, errLocked)
	w.mu.Lock()
	w.lockedOut = lockedOut
	w.mu.Unlock()

	var locked, unwritable string
	if lockedOut {
		locked = fmt.Sprintf("another rollcall is using %s; this one watches without saving until that one stops; "+
			"give each its own ROLLCALL_STATE_DIR", w.dir.path)
	} else if err != nil {
		unwritable = fmt.Sprintf("cannot save to %s: %v; watching goes on, and saving resumes when it can", w.dir.path, err)
	}
	w.problems.set(Locked, locked)
	w.problems.set(Unwritable, unwritable)
	w.problems.set(UnusableFile, w.dir.describeUnusable())
}

func size(chunks []recording.Chunk) (bytes int) {
	for _, c := range chunks {
		bytes += len(c.Data)
	}
	return bytes
}
