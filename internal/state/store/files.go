package store

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"syscall"
)

const (
	fileMode = 0o640
	dirMode  = 0o750
	// tempName is fixed, so that however often we are killed there is only one.
	tempName = ".rollcall.tmp"
	// maxNames is how many names are tried for one file.
	maxNames = 20
)

// A writeFunc puts data durably in a file. Without data it makes a directory's
// entries durable. Tests make it fail or hang.
type writeFunc func(f *os.File, data []byte) error

func writeAndSync(f *os.File, data []byte) error {
	if data != nil {
		if _, err := f.Write(data); err != nil {
			return err
		}
	}
	return f.Sync()
}

// syncDir keeps a power cut from undoing a rename, where the file system offers that.
func (write writeFunc) syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	if err = write(dir, nil); errors.Is(err, syscall.EINVAL) || errors.Is(err, errors.ErrUnsupported) {
		err = nil
	}
	return errors.Join(err, dir.Close())
}

// Replace is for the other files of a state directory. It leaves path as it was, or holding all of data, whenever the process or the power goes.
func Replace(path string, data []byte) error {
	return writeFunc(writeAndSync).replaceVia("."+filepath.Base(path)+".tmp", path, data)
}

func (write writeFunc) replace(path string, data []byte) error {
	return write.replaceVia(tempName, path, data)
}

// replaceVia leaves path as it was, or holding all of data.
func (write writeFunc) replaceVia(tempName, path string, data []byte) error {
	dir := filepath.Dir(path)
	if absent(dir) {
		if err := os.MkdirAll(dir, dirMode); err != nil {
			return err
		}
		if err := write.syncDir(filepath.Dir(dir)); err != nil {
			return err
		}
	}
	temp := filepath.Join(dir, tempName)
	_ = os.Remove(temp) // if it stays, the exclusive create says so
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	if err := errors.Join(write(f, data), f.Close()); err != nil {
		_ = os.Remove(temp) // only to free the space
		return err
	}
	if err := os.Rename(temp, path); err != nil {
		return err
	}
	return write.syncDir(dir)
}

// appendAt adds data to a file of the given size, and takes back a part of it.
func (write writeFunc) appendAt(path string, size int64, data []byte) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	if _, err = f.Seek(size, io.SeekStart); err == nil {
		err = write(f, data)
	}
	if err != nil {
		_ = f.Truncate(size) // if this fails too, the size gives it away and a new file is begun
	}
	return errors.Join(err, f.Close())
}

// readFile refuses all but plain files: opening a pipe would never return.
func readFile(path string, read func(io.Reader) error) error {
	info, err := os.Lstat(path)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return errors.New("it is not a plain file")
	}
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(read(f), f.Close())
}

func absent(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// names returns stem+ext, then stem_2+ext and so on. A file that we cannot use
// is never moved or replaced: ours takes the next name.
func names(stem, ext string) []string {
	all := []string{stem + ext}
	for n := 2; n <= maxNames; n++ {
		all = append(all, fmt.Sprintf("%s_%d%s", stem, n, ext))
	}
	return all
}

// firstName returns the first of the names that is free, or that read accepts.
func firstName(stem, ext string, read func(io.Reader) error) (string, error) {
	for _, path := range names(stem, ext) {
		if absent(path) || readFile(path, read) == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%s%s and the %d names after it are taken; remove some", stem, ext, maxNames-1)
}

// A shelf is a subdirectory with a file for each event.
type shelf struct {
	dir, ext string
	// recognise returns nil for a file that is ours.
	recognise func(io.Reader) error
}

// eventStem is an event's id, and then the number that names may have added.
var eventStem = regexp.MustCompile(`^(\d{8}T\d{6}Z(?:-\d+)?)(?:_\d+)?`)

// idOf takes one of a shelf's paths.
func idOf(path string) string { return eventStem.FindStringSubmatch(filepath.Base(path))[1] }

// paths lists the files that are named as ours are, newest first.
func (s shelf) paths() []string {
	entries, _ := os.ReadDir(s.dir) // a directory that cannot be read shows when it is written to
	var paths []string
	for _, entry := range slices.Backward(entries) {
		if stem := eventStem.FindString(entry.Name()); stem != "" && entry.Name() == stem+s.ext {
			paths = append(paths, filepath.Join(s.dir, entry.Name()))
		}
	}
	slices.SortStableFunc(paths, func(a, b string) int {
		a, b = idOf(a), idOf(b)
		second := len("20060102T150405Z")
		return cmp.Or(cmp.Compare(b[:second], a[:second]), cmp.Compare(len(b), len(a)), cmp.Compare(b, a))
	})
	return paths
}

// present lists an event's files, whoever wrote them.
func (s shelf) present(event string) []string {
	return slices.DeleteFunc(names(filepath.Join(s.dir, event), s.ext), func(path string) bool {
		_, err := os.Lstat(path)
		return err != nil
	})
}

func (s shelf) name(event string, accept func(io.Reader) error) (string, error) {
	if event == "" || eventStem.FindString(event) != event {
		return "", fmt.Errorf("%.40q is not an event id", event)
	}
	return firstName(filepath.Join(s.dir, event), s.ext, accept)
}

// prune removes the oldest of our files until, current aside, they are within
// both limits. A file is ours only if both its name and its content say so.
func (s shelf) prune(current string, count int, bytes int64) error {
	for _, path := range s.paths() {
		info, err := os.Lstat(path)
		if err != nil || path == current || readFile(path, s.recognise) != nil {
			continue
		}
		if count, bytes = count-1, bytes-info.Size(); count < 0 || bytes < 0 {
			if err := os.Remove(path); err != nil {
				return err
			}
		}
	}
	return nil
}
