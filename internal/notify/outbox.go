package notify

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"
	"github.com/rs/zerolog"

	"rollcall/internal/state/store"
)

const (
	outboxFormat  = "rollcall-outbox"
	outboxVersion = 1
	// maxOutboxBytes is well above three receivers' full queues.
	maxOutboxBytes = 32 << 20
	outboxNames    = 5
	fileMode       = 0o640

	// lockWait lets a process that has only just been killed drop the lock.
	lockWait = 500 * time.Millisecond
	// openWait is how long the first round waits for the file, so as not to say again what has been said.
	openWait  = time.Second
	diskRetry = 5 * time.Second
	slowDisk  = 10 * time.Second
)

// An outboxFile is all that a new process needs to finish what this one began.
type outboxFile struct {
	Format    string               `json:"format"`
	Version   int                  `json:"version"`
	Receivers map[Receiver]account `json:"receivers"`
}

type account struct {
	ledger
	Pending []notice `json:"pending"`
}

// An outbox keeps the senders' accounts in the state directory. Only its own goroutine touches the disk, which may hang.
type outbox struct {
	dir     string
	senders []*sender
	log     zerolog.Logger
	changed signal
	// opened is closed after the first try at reading.
	opened  chan struct{}
	problem atomic.Pointer[string]

	lock *flock.Flock
	// path is empty until the file has been read, or found absent.
	path string
	// unusable says why the file at unusablePath is left as it is.
	unusable     error
	unusablePath string
}

func newOutbox(dir string, senders []*sender, log zerolog.Logger) *outbox {
	o := &outbox{
		dir: dir, senders: senders, log: log, changed: newSignal(), opened: make(chan struct{}),
		lock: flock.New(filepath.Join(dir, "outbox.lock"), flock.SetPermissions(fileMode)),
	}
	for _, s := range senders {
		s.changed = o.changed
	}
	return o
}

func (o *outbox) awaitOpen() {
	select {
	case <-o.opened:
	case <-time.After(openWait):
	}
}

// run saves each change, and once more when stop is closed.
func (o *outbox) run(stop <-chan struct{}) {
	defer o.lock.Close()
	err := o.watched(o.open)
	close(o.opened)
	for stopping := false; !stopping; err = o.watched(o.save) {
		var retry <-chan time.Time
		if err != nil {
			retry = time.After(diskRetry)
		} else if o.unusable != nil {
			retry = time.After(time.Minute) // to see whether it has been removed
		}
		select {
		case <-stop:
			stopping = true
		case <-o.changed:
		case <-retry:
		}
	}
}

func (o *outbox) watched(work func() error) error {
	slow := time.AfterFunc(slowDisk, func() { o.report(errors.New("the disk has taken over 10 seconds")) })
	err := work()
	if o.unusable != nil && !exists(o.unusablePath) {
		o.unusable = nil
	}
	slow.Stop()
	if err != nil {
		o.report(fmt.Errorf("a restart would lose what waits to be sent: %w", err))
	} else {
		o.report(o.unusable)
	}
	return err
}

func (o *outbox) report(err error) {
	if err == nil {
		if o.problem.Swap(nil) != nil {
			o.log.Info().Msg("the outbox's problem is over")
		}
	} else if was := o.problem.Swap(new(err.Error())); was == nil || *was != err.Error() {
		o.log.Warn().Err(err).Msg("the outbox has a problem")
	}
}

// open makes sure of the lock, and reads the file once. A directory that cannot be written is still read.
func (o *outbox) open() error {
	if o.lock.Locked() && exists(o.lock.Path()) {
		return nil
	}
	_ = o.lock.Unlock() // a lock on a file that someone has removed keeps nobody out
	ctx, cancel := context.WithTimeout(context.Background(), lockWait)
	defer cancel()
	err := os.MkdirAll(o.dir, 0o750)
	if err == nil {
		_, err = o.lock.TryLockContext(ctx, lockWait/10)
	}
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("another process holds %s", o.lock.Path())
	}
	if o.path == "" {
		o.read(err == nil)
	}
	return err
}

// read restores the first usable file. As in the store, one that cannot be used is never replaced: ours takes the next name.
func (o *outbox) read(locked bool) {
	var free string
	o.unusable = nil
	for n := 1; n <= outboxNames && o.path == ""; n++ {
		path := filepath.Join(o.dir, "outbox.json")
		if n > 1 {
			path = filepath.Join(o.dir, fmt.Sprintf("outbox_%d.json", n))
		}
		switch file, err := readOutbox(path); {
		case err == nil:
			o.path = path
			for _, s := range o.senders {
				s.restore(file.Receivers[s.health.receiver])
			}
		case errors.Is(err, fs.ErrNotExist):
			if free == "" {
				free = path
			}
		case o.unusable == nil:
			o.unusablePath, o.unusable = path, fmt.Errorf("cannot use %s: %w; it is left as it is, and may be removed", path, err)
		}
	}
	if o.path == "" && locked {
		o.path = free
	}
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func readOutbox(path string) (*outboxFile, error) {
	switch info, err := os.Lstat(path); {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular() || info.Size() > maxOutboxBytes:
		return nil, fmt.Errorf("it is not a plain file of at most %d MiB", maxOutboxBytes>>20)
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	var file outboxFile
	switch err := json.Unmarshal(data, &file); { // a later version need not fit our types
	case file.Format != outboxFormat:
		return nil, fmt.Errorf("it is torn, or not a %s file", outboxFormat)
	case file.Version != outboxVersion:
		return nil, fmt.Errorf("it has format version %d, and this rollcall reads version %d", file.Version, outboxVersion)
	case err != nil:
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	for name, a := range file.Receivers {
		if slices.ContainsFunc(a.Pending, func(n notice) bool {
			return (n.Roll == nil) == (len(n.Alerts) == 0) || n.Roll != nil && name == Webhook
		}) {
			return nil, errors.New("it is damaged: a notification has no subject")
		}
	}
	return &file, nil
}

func (o *outbox) save() error {
	err := o.open()
	if err == nil && o.path == "" {
		if o.read(true); o.path == "" {
			err = o.unusable
		}
	}
	file := outboxFile{Format: outboxFormat, Version: outboxVersion, Receivers: map[Receiver]account{}}
	for _, s := range o.senders {
		a, release := s.snapshot()
		defer release()
		file.Receivers[s.health.receiver] = a
	}
	if err != nil {
		return err
	}
	data, err := json.Marshal(file)
	if err != nil {
		return err
	}
	return store.Replace(o.path, append(data, '\n'))
}
