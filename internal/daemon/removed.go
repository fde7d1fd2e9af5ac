package daemon

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"rollcall/internal/notify"
	"rollcall/internal/state/store"
)

const (
	// removedFor lets any scrape hear of a removal. The rules remember it for longer.
	removedFor = 5 * time.Minute
	// namesFile has a line for each cluster of the fleet, so that the next process can tell which were removed.
	namesFile = "cluster-names"
)

// removals tell a cluster that was taken out from one that has gone missing, for which the rules page.
type removals struct {
	// known are the sorted names of the clusters that have been listed, and not removed since.
	known []string
	// removed says when each of the latest was.
	removed map[string]time.Time
}

// after takes the clusters that are listed now. One that is not stays known until gone is sure of it.
func (r removals) after(listed map[string]bool, gone func(name string) bool) removals {
	next := removals{slices.Collect(maps.Keys(listed)), r.lately()}
	maps.DeleteFunc(next.removed, func(name string, _ time.Time) bool { return listed[name] })
	for _, name := range r.known {
		switch {
		case listed[name]:
		case gone(name):
			next.removed[name] = time.Now()
		default:
			next.known = append(next.known, name)
		}
	}
	slices.Sort(next.known)
	return next
}

func (r removals) lately() map[string]time.Time {
	recent := map[string]time.Time{}
	for name, at := range r.removed {
		if time.Since(at) < removedFor {
			recent[name] = at
		}
	}
	return recent
}

// knownNames are those that the last process kept. There are none if the disk does not answer at once.
func (r *stateRoot) knownNames() []string {
	content := make(chan []byte, 1)
	if r.path == "" || !onDisk(r.namesDisk, openingLimit, func() { content <- readRegular(filepath.Join(r.path, namesFile)) }) {
		return nil
	}
	return strings.FieldsFunc(string(<-content), func(c rune) bool { return c == '\n' })
}

// keepNames reports no failure: each cluster's store reports a directory that cannot be written.
func (r *stateRoot) keepNames(latest func() []string) {
	onDisk(r.namesDisk, diskPatience, func() {
		path := filepath.Join(r.path, namesFile)
		if info, err := os.Lstat(path); err != nil || info.Mode().IsRegular() {
			_ = store.Replace(path, []byte(strings.Join(latest(), "\n")+"\n"))
		}
	})
}

// openAlerts are what a member leaves unresolved at the receivers, for another that watches the same cluster to resolve.
type openAlerts struct {
	// ended is closed when the member has. notifier may then be read, and is nil if nothing is open.
	ended    chan struct{}
	notifier *notify.Notifier
}

func (o *openAlerts) none() bool {
	select {
	case <-o.ended:
		return o.notifier == nil
	default:
		return false
	}
}

// await gives up on a member that does not end.
func (o *openAlerts) await() *notify.Notifier {
	select {
	case <-o.ended:
		return o.notifier
	case <-time.After(stopLimit):
		return nil
	}
}
