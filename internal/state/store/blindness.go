package store

import (
	"io"
	"path/filepath"
	"time"

	"rollcall/detector"
)

const (
	blindnessFormat = "rollcall-blindness"
	// blindnessStep is the least change that is worth a write, so an ordinary start makes none.
	blindnessStep = 5 * time.Second
	// blindnessLasts is how long a cluster may go unwatched, and its blindness still add to the next process's.
	blindnessLasts = 5 * time.Minute
)

// Blindness is how far a cluster has come towards RollcallBlind.
type Blindness struct {
	Total  detector.Seconds `json:"total_seconds"`
	Paging bool             `json:"paging"`
}

// A blindnessFile stands apart from the state, which is not written until the cluster has been seen.
type blindnessFile struct {
	signature
	SavedAt time.Time `json:"saved_at"`
	Blindness
}

// Blindness returns what was last kept, by this process or lately by the one before. It is for the goroutine that steps.
func (s *Store) Blindness() Blindness {
	if time.Since(s.blindness.SavedAt).Abs() > blindnessLasts {
		return Blindness{}
	}
	return s.blindness.Blindness
}

// KeepBlindness is told after each step, so that a daemon that restarts in an outage pages no later for it.
func (s *Store) KeepBlindness(b Blindness) {
	b.Total = detector.Seconds(b.Total.Duration().Truncate(blindnessStep).Seconds())
	due := b != Blindness{} && time.Since(s.blindness.SavedAt).Abs() >= quietInterval
	if s.writer != nil && (due || b != s.Blindness()) {
		s.blindness = blindnessFile{signature{blindnessFormat, formatVersion}, time.Now().UTC(), b}
		s.writer.submit(batch{blindness: new(s.blindness)})
	}
}

func (d *directory) blindnessStem() string { return filepath.Join(d.path, "blindness") }

func (d *directory) latestBlindness() (latest blindnessFile) {
	for _, path := range names(d.blindnessStem(), ".json") {
		d.read(path, func(r io.Reader) error {
			file, err := readDocument[blindnessFile](r, blindnessFormat)
			if err == nil && file.SavedAt.After(latest.SavedAt) {
				latest = *file
			}
			return err
		})
	}
	return latest
}

func (d *directory) saveBlindness(file *blindnessFile) error {
	data, err := encode(file)
	if err != nil {
		return err
	}
	path, err := firstName(d.blindnessStem(), ".json", func(r io.Reader) error {
		_, err := readDocument[blindnessFile](r, blindnessFormat)
		return err
	})
	if err != nil {
		return err
	}
	return d.write.replace(path, data)
}
