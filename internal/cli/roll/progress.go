package roll

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"

	"rollcall/detector"
	"rollcall/internal/report"
	"rollcall/internal/state/store"
)

const (
	progressVersion = 1
	// resumeWithin is how long a stopped roll is taken for the one that is asked for again.
	resumeWithin = 24 * time.Hour
)

// progress is what a roll has done so far, and the format of its file.
type progress struct {
	Version   int    `json:"version"`
	ClusterID string `json:"cluster_id"`
	// Command is a hash, since a command may hold a secret.
	Command string    `json:"command_sha256"`
	Saved   time.Time `json:"saved"`
	Steps   steps     `json:"brokers"`
	Harm    harm      `json:"harm"`
}

// A step is one node's restart.
type step struct {
	Target
	Phase   phase `json:"phase"`
	Crashed bool  `json:"crashed,omitempty"`
	// Waited is for the gate, Restart from the command's start until the node answers again,
	// and CatchUp from then until it is in sync. Each counts only the time that was watched.
	Waited  detector.Seconds `json:"waited_seconds"`
	Restart detector.Seconds `json:"restart_seconds"`
	CatchUp detector.Seconds `json:"catch_up_seconds"`
}

func (s *step) total() time.Duration { return (s.Waited + s.Restart + s.CatchUp).Duration() }

type phase string

const (
	pending phase = "pending"
	// started: its command was run, and may have done anything.
	started phase = "started"
	// gone: its command succeeded, and it was seen to go.
	gone phase = "gone"
	done phase = "done"
)

type steps []*step

func (all steps) find(id detector.BrokerID) *step {
	if i := slices.IndexFunc(all, func(s *step) bool { return s.ID == id }); i >= 0 {
		return all[i]
	}
	return nil
}

func (all steps) in(phases ...phase) steps {
	return slices.DeleteFunc(slices.Clone(all), func(s *step) bool { return !slices.Contains(phases, s.Phase) })
}

// position counts the step that is under way, as in "2/3".
func (all steps) position() string {
	return fmt.Sprintf("%d/%d", min(len(all.in(done))+1, len(all)), len(all))
}

func (all steps) ids() (ids []detector.BrokerID) {
	for _, s := range all {
		ids = append(ids, s.ID)
	}
	return ids
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

// differsFrom says why an earlier roll is not this one. It is empty if it is.
func (p *progress) differsFrom(earlier *progress) string {
	sorted := func(all steps) []detector.BrokerID { return slices.Sorted(slices.Values(all.ids())) }
	switch age := time.Since(earlier.Saved); {
	case earlier.Command != p.Command:
		return "had another command"
	case !slices.Equal(sorted(earlier.Steps), sorted(p.Steps)):
		return "was of " + report.Brokers(sorted(earlier.Steps))
	case age.Abs() > resumeWithin:
		return "stopped " + report.Duration(age.Abs().Round(time.Hour)) + " ago"
	}
	return ""
}

// ProgressDir is where rolls keep their progress: in the state directory if there is one, or else in the user's.
func ProgressDir(stateDir string, environ map[string]string) (string, error) {
	switch xdg, home := environ["XDG_STATE_HOME"], environ["HOME"]; {
	case stateDir != "":
		return stateDir, nil
	case filepath.IsAbs(xdg):
		return filepath.Join(xdg, "rollcall"), nil
	case filepath.IsAbs(home):
		return filepath.Join(home, ".local", "state", "rollcall"), nil
	}
	account, err := user.Current() // a service or a job may be given no HOME
	if err != nil {
		return "", cannotKeep(err)
	}
	return filepath.Join(account.HomeDir, ".local", "state", "rollcall"), nil
}

// A progressFile is the path of one cluster's progress.
type progressFile string

// The cluster chooses its id, so that is no part of the path.
func progressFileOf(dir, clusterID string) progressFile {
	return progressFile(filepath.Join(dir, "roll-"+hash(clusterID)[:16]+".json"))
}

// lock keeps a second roll out. The system releases it when a process dies.
func (f progressFile) lock() (unlock func() error, err error) {
	if err := os.MkdirAll(filepath.Dir(string(f)), 0o700); err != nil {
		return nil, cannotKeep(err)
	}
	lock := flock.New(string(f) + ".lock")
	switch got, err := lock.TryLock(); {
	case err != nil:
		return nil, cannotKeep(err)
	case !got:
		return nil, fmt.Errorf("another roll of this cluster is running: it holds %s", lock.Path())
	}
	return lock.Unlock, nil
}

func cannotKeep(err error) error {
	return fmt.Errorf("cannot keep the roll's progress (ROLLCALL_STATE_DIR chooses where): %w", err)
}

// load gives a roll without steps if there is no file.
func (f progressFile) load() (*progress, error) {
	p := &progress{}
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return p, nil
	}
	if err == nil {
		err = json.Unmarshal(data, p)
	}
	switch {
	case p.Version > progressVersion:
		err = fmt.Errorf("it is of version %d, from a newer rollcall", p.Version)
	case err != nil:
	case p.Version < 1 || slices.Contains(p.Steps, nil) || len(p.Steps.in(pending, started, gone, done)) < len(p.Steps):
		err = errors.New("it is not a roll's progress")
	default:
		return p, nil
	}
	return nil, fmt.Errorf("cannot resume from %s (--from-start does without it): %w", f, err)
}

// save leaves the file as it was, or holding all of p.
func (f progressFile) save(p *progress) error {
	p.Saved = time.Now().UTC()
	data, err := json.MarshalIndent(p, "", "  ")
	if err == nil {
		err = store.Replace(string(f), append(data, '\n'))
	}
	if err != nil {
		return cannotKeep(err)
	}
	return nil
}

func (f progressFile) remove() error {
	if err := os.Remove(string(f)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return cannotKeep(err)
	}
	return nil
}
