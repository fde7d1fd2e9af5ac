// Mkfixture turns a story's recordings into one fixture for the detector's tests:
//
//	go run ./internal/recording/mkfixture RECORDING... > detector/testdata/recordings/STORY.jsonl.gz
//
// It keeps what the brokers did. It drops the detector's saved state, so that a
// new detector judges it, and the names of log directories, which are paths on
// the machine that ran the story.
package main

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"rollcall/internal/recording"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "mkfixture:", err)
		os.Exit(1)
	}
}

func run(paths []string) error {
	var f fixture
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		_, err = recording.Read(file, &f)
		if err := errors.Join(err, file.Close()); err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
	}
	if f.writer == nil {
		return errors.New("name the recordings, oldest first")
	}
	data, err := f.writer.Flush()
	if err == nil {
		_, err = os.Stdout.Write(data)
	}
	return err
}

type fixture struct {
	writer *recording.Writer
	latest time.Time
}

func (f *fixture) Part(p recording.Part) error {
	if f.writer == nil {
		f.writer = recording.NewWriter(recording.Part{Rollcall: "fixture", Event: p.Event, Config: p.Config})
	}
	if p.Baseline == nil {
		return nil
	}
	return f.Round(*p.Baseline)
}

func (f *fixture) Round(r recording.Round) error {
	o := &r.Observation
	if !o.At.After(f.latest) {
		return nil // one event's last round is the next one's baseline
	}
	o.First, f.latest = o.First || f.latest.IsZero(), o.At
	o.Disks = slices.Clone(o.Disks)
	for i := range o.Disks {
		dirs := slices.Clone(o.Disks[i].Dirs)
		for n := range dirs {
			dirs[n].Path = fmt.Sprint("/kafka/logs-", n+1)
		}
		o.Disks[i].Dirs = dirs
	}
	f.writer.Write(r)
	return nil
}
