package control

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"syscall"
	"time"

	"rollcall/detector"
	"rollcall/internal/state/store"
)

const (
	fileName    = "declarations.json"
	fileFormat  = "rollcall-declarations"
	fileVersion = 1
	maxFile     = (MaxDeclarations + 1) * maxBody
)

type signature struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
}

type file struct {
	signature
	Declarations entries `json:"declarations"`
}

// An unusableError is a file that we cannot vouch for, and so never replace.
type unusableError struct {
	path  string
	cause error
}

func (e *unusableError) Error() string {
	return fmt.Sprintf("cannot use %s: %v; it is left as it is, and no declaration is saved until it is removed", e.path, e.cause)
}

// load finds nothing where there is no file, or no directory for one.
func load(path string, now time.Time) (entries, error) {
	content, err := readPlainFile(path, maxFile)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	var list entries
	if err == nil {
		list, err = decode(content)
	}
	if err != nil {
		return nil, &unusableError{path, err}
	}
	// Every excuse expires, even after the clock has been set back by years.
	return list.unexpired(now).without(func(e entry) bool { return e.End.Sub(now) > MaxLength }), nil
}

func decode(content []byte) (entries, error) {
	var f file
	switch err := json.Unmarshal(content, &f.signature); {
	case err != nil || f.Format != fileFormat:
		return nil, errors.New("it is damaged, or is not a file of declarations")
	case f.Version != fileVersion:
		return nil, fmt.Errorf("it has version %d, and this rollcall reads version %d", f.Version, fileVersion)
	}
	if err := json.Unmarshal(content, &f); err != nil {
		return nil, err
	}
	for _, e := range f.Declarations {
		if e.ID == "" || e.Kind != detector.DeclaredMaintenance && e.Kind != detector.SuppressOff {
			return nil, errors.New("it holds a declaration without an id, or of an unknown kind")
		}
		if err := (Request{Subject{e.Brokers, e.Rack}, 1, e.Reason}).Validate(e.Kind); err != nil {
			return nil, err
		}
	}
	return f.Declarations, nil
}

// save leaves the file as it was, or holding all of the list, whenever the process or the host dies.
func save(path string, list entries) error {
	if _, err := load(path, time.Now()); err != nil {
		return err
	}
	content, err := json.MarshalIndent(file{signature{fileFormat, fileVersion}, append(entries{}, list...)}, "", "  ")
	if err == nil {
		err = store.Replace(path, append(content, '\n'))
	}
	if err != nil {
		return fmt.Errorf("cannot save declarations to %s: %w", path, err)
	}
	return nil
}
