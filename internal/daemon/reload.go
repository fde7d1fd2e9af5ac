package daemon

import (
	"bytes"
	"context"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"time"

	"rollcall/internal/config"
)

const (
	// A change counts once the file has been the same at two readings.
	readInterval = time.Second
	// removalReadings is how many more it takes where a file that was rewritten in
	// place lacks a cluster: the first half of a list is a valid list.
	removalReadings = 4
)

// A ClustersFile is ROLLCALL_CLUSTERS_FILE, as it was last accepted.
type ClustersFile struct {
	*config.File
	path    string
	environ map[string]string
	reading

	// seen is the latest reading, and alike counts the readings before it that were the same.
	seen    reading
	alike   int
	decided bool
}

type reading struct {
	content []byte
	info    fs.FileInfo
	err     error
}

func read(path string) (r reading) {
	r.content, r.info, r.err = config.ReadContent(path)
	return r
}

func (r reading) same(other reading) bool {
	return bytes.Equal(r.content, other.content) && fmt.Sprint(r.err) == fmt.Sprint(other.err)
}

// OpenClustersFile reads the file for the first time.
func OpenClustersFile(path string, environ map[string]string) (*ClustersFile, error) {
	f := &ClustersFile{path: path, environ: environ, seen: read(path), decided: true}
	file, err := f.parse()
	f.File, f.reading = file, f.seen
	return f, err
}

func (f *ClustersFile) parse() (*config.File, error) {
	if f.seen.err != nil {
		return nil, f.seen.err
	}
	return config.ParseFile(f.path, f.seen.content, f.environ)
}

// follow reads the file by its path, and so sees a rename and Kubernetes' swap of a symlink as any other change.
func (f *ClustersFile) follow(ctx context.Context, hangups <-chan os.Signal, decided func(*config.File, error)) {
	ticks := time.NewTicker(readInterval)
	defer ticks.Stop()
	for {
		asked := false
		select {
		case <-ctx.Done():
			return
		case <-hangups:
			asked = true
		case <-ticks.C:
		}
		if file, err := f.reread(asked); file != nil || err != nil {
			decided(file, err)
		}
	}
}

// reread returns nothing while there is nothing new to decide.
func (f *ClustersFile) reread(asked bool) (*config.File, error) {
	now := read(f.path)
	if f.alike++; !now.same(f.seen) {
		f.alike, f.decided = 0, false
	}
	if f.seen = now; !asked && (f.decided || f.alike == 0) {
		return nil, nil
	}
	file, err := f.parse()
	inPlace := err == nil && os.SameFile(f.info, now.info)
	switch {
	case asked:
	case err == nil && f.cutShort():
		file, err = nil, fmt.Errorf("%s: line %d: the file is as it was, but ends within this line: end the line if that is meant", f.path, bytes.Count(now.content, []byte("\n"))+1)
	case inPlace && f.alike <= removalReadings && (bytes.HasPrefix(f.content, now.content) && len(now.content) < len(f.content) || lacksAny(file, f.File)):
		return nil, nil
	}
	if f.decided = true; err == nil {
		f.File, f.reading = file, now
	}
	return file, err
}

func (f *ClustersFile) cutShort() bool {
	rest, isPrefix := bytes.CutPrefix(f.content, f.seen.content)
	return isPrefix && len(rest) > 0 && !bytes.HasSuffix(f.seen.content, []byte("\n")) && rest[0] != '\n' && rest[0] != '\r'
}

func lacksAny(file, before *config.File) bool {
	names := map[string]bool{}
	for _, c := range file.Clusters {
		names[c.Name()] = true
	}
	return slices.ContainsFunc(before.Clusters, func(c config.Cluster) bool { return !names[c.Name()] })
}
