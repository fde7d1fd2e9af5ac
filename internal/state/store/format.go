package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"rollcall/detector"
	"rollcall/internal/state/history"
)

const (
	stateFormat   = "rollcall-state"
	eventFormat   = "rollcall-event"
	formatVersion = 1

	// maxDocumentBytes caps a state or an event file. Real ones are some kilobytes.
	maxDocumentBytes = 8 << 20
)

type signature struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type stateFile struct {
	signature
	ClusterID string    `json:"cluster_id"`
	SavedAt   time.Time `json:"saved_at"`
	// Detector has a version of its own.
	Detector json.RawMessage `json:"detector"`
	// EventID is the open event's. If it is absent, the detector's own stands.
	EventID string `json:"event_id,omitempty"`
}

// openEvent is nil if there was none.
func (s *stateFile) openEvent() *detector.Event {
	var state struct{ Event *detector.Event }
	_ = json.Unmarshal(s.Detector, &state) // the detector has restored it
	return state.Event
}

type eventFile struct {
	signature
	Event *detector.Event `json:"event"`
}

// A storedEvent is an event's file, with what the detector does not know.
type storedEvent struct {
	eventFile
	Alerts *history.Alerts `json:"alerts,omitempty"`
}

func readState(r io.Reader, cfg detector.Config) (*stateFile, error) {
	state, err := readDocument[stateFile](r, stateFormat)
	if err != nil {
		return nil, err
	}
	if _, err := detector.Restore(cfg, state.Detector, nil); err != nil {
		return nil, err
	}
	return state, nil
}

func readEvent(r io.Reader) (*detector.Event, error) {
	file, err := readStoredEvent(r)
	if err != nil {
		return nil, err
	}
	return file.Event, nil
}

func readStoredEvent(r io.Reader) (*storedEvent, error) {
	file, err := readDocument[storedEvent](r, eventFormat)
	if err != nil {
		return nil, err
	}
	if file.Event == nil || file.Event.ID == "" {
		return nil, errors.New("it holds no event")
	}
	return file, nil
}

func readDocument[T stateFile | storedEvent | blindnessFile](r io.Reader, format string) (*T, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxDocumentBytes+1))
	if err != nil {
		return nil, err
	}
	// The signature comes first, as a later version need not fit our types.
	var s signature
	switch err := json.Unmarshal(data, &s); {
	case len(data) > maxDocumentBytes:
		return nil, fmt.Errorf("it is larger than %d MiB", maxDocumentBytes>>20)
	case err != nil:
		return nil, fmt.Errorf("it is torn, or not a %s file: %w", format, err)
	case s.Format != format:
		return nil, fmt.Errorf("it is not a %s file", format)
	case s.Version != formatVersion:
		return nil, fmt.Errorf("it has format version %d, and this rollcall reads version %d", s.Version, formatVersion)
	}
	document := new(T)
	if err := json.Unmarshal(data, document); err != nil {
		return nil, fmt.Errorf("it is damaged: %w", err)
	}
	return document, nil
}

func encode[T stateFile | eventFile | storedEvent | blindnessFile](document *T) ([]byte, error) {
	data, err := json.Marshal(document)
	if len(data) >= maxDocumentBytes {
		return nil, fmt.Errorf("%d bytes to save, and the limit is %d MiB", len(data), maxDocumentBytes>>20)
	}
	return append(data, '\n'), err
}
