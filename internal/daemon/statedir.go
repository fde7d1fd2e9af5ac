package daemon

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"rollcall/internal/config"
)

const (
	// ownerFile names the cluster whose state is at the top of the directory.
	ownerFile = "cluster-name"
	// othersDir holds a directory for each other cluster.
	othersDir = "clusters"
	// diskPatience is how long a cluster waits to learn where its state is.
	diskPatience = 5 * time.Second
)

// A stateRoot shares out ROLLCALL_STATE_DIR. A daemon of one cluster keeps its
// state at the top, and that cluster goes on doing so in a fleet: nothing is
// ever moved, so nothing is lost to a crash or to going back a release.
type stateRoot struct {
	path string
	// disk is full during each decision, which reads the disk and may hang. namesDisk is
	// likewise for namesFile, so that no cluster waits for that to be synced.
	disk, namesDisk chan struct{}
	// inherited has the cluster ids that were at the top before a cluster was presumed to own it.
	inherited []string
	// inUse has a channel for each directory, which is full while a cluster has it open.
	inUse sync.Map
}

// A claimant is a cluster that wants its directory.
type claimant struct {
	name string
	// clusterID is Kafka's, and empty until the cluster has been seen.
	clusterID string
	// sole is set for the only cluster, and unfiled where that is not from a file.
	sole, unfiled bool
}

// A placement is where a cluster's state is.
type placement struct {
	dir string
	// open is set while the cluster's id could change the answer.
	open bool
}

// place is safe for concurrent use. ok is false if the disk has not answered, and p is then a guess.
// listed reports whether a name is that of a cluster of the fleet.
func (r *stateRoot) place(c claimant, listed func(string) bool) (p placement, ok bool) {
	if r.path == "" {
		return placement{}, true
	}
	guess, patience := placement{r.own(c.name), true}, diskPatience
	if c.unfiled {
		guess, patience = placement{dir: r.path}, diskPatience/5 // it is nearly always right, and the store will wait too
	}
	decided := make(chan placement, 1)
	if !onDisk(r.disk, patience, func() { decided <- r.decide(c, listed) }) {
		return guess, false
	}
	return <-decided, true
}

// onDisk reports whether work has had its turn, and ended in time.
func onDisk(turn chan struct{}, patience time.Duration, work func()) bool {
	done, late := make(chan struct{}), time.After(patience)
	select {
	case turn <- struct{}{}:
	case <-late:
		return false
	}
	go func() {
		defer func() { <-turn; close(done) }()
		work()
	}()
	select {
	case <-done:
		return true
	case <-late:
		return false
	}
}

func (r *stateRoot) decide(c claimant, listed func(string) bool) placement {
	top, own, owner := placement{dir: r.path}, placement{dir: r.own(c.name)}, r.owner()
	if owner == c.name || c.unfiled && !exists(filepath.Join(r.path, othersDir)) {
		return top
	}
	ids := r.inherited
	if ids == nil {
		ids = clusterIDs(r.path)
	}
	switch {
	case owner != "" && listed(owner):
		return own
	case ids == nil && owner == "" && c.sole && !exists(own.dir):
		r.setOwner(c.name)
		return top
	case ids == nil:
		return own
	// The state at the top is of an earlier release, or of a name that has gone. Only Kafka can say whose it is.
	case c.clusterID == "":
		return r.presume(c, owner, ids)
	case slices.Contains(ids, c.clusterID):
		r.inherited = nil
		r.setOwner(c.name)
		return top
	}
	return own
}

// presume places a cluster that cannot be seen. The only one is taken to be that of an earlier release, as it was by that.
func (r *stateRoot) presume(c claimant, owner string, ids []string) placement {
	switch own := r.own(c.name); {
	case clusterIDs(own) != nil:
		return placement{dir: own}
	case owner == "" && c.sole:
		r.inherited = ids
		return placement{r.path, true}
	default:
		return placement{own, true}
	}
}

// record notes whose the top is, for when a file has that cluster among others.
func (r *stateRoot) record(name string) { onDisk(r.disk, diskPatience, func() { r.setOwner(name) }) }

func (r *stateRoot) own(name string) string {
	return filepath.Join(r.path, othersDir, config.ClusterName(name).FileName())
}

func (r *stateRoot) owner() string {
	return strings.TrimSpace(string(readRegular(filepath.Join(r.path, ownerFile))))
}

// setOwner reports no failure: the store reports a directory that cannot be
// written, and without the name the cluster's id decides.
func (r *stateRoot) setOwner(name string) {
	path := filepath.Join(r.path, ownerFile)
	if info, err := os.Lstat(path); r.owner() == name || err == nil && !info.Mode().IsRegular() {
		return
	}
	_ = os.MkdirAll(r.path, 0o750)
	_ = os.WriteFile(path, []byte(name+"\n"), 0o640)
}

// slot is filled by whoever opens a directory, so that its last user has closed it by then.
func (r *stateRoot) slot(dir string) chan struct{} {
	if dir == "" {
		return make(chan struct{}, 1)
	}
	slot, _ := r.inUse.LoadOrStore(dir, make(chan struct{}, 1))
	return slot.(chan struct{})
}

// clusterIDs has an entry for each of the store's state files. One that cannot be used has an empty id.
func clusterIDs(dir string) (ids []string) {
	entries, _ := os.ReadDir(dir) // the store reports what cannot be read
	for _, entry := range entries {
		if isState, _ := filepath.Match("state*.json", entry.Name()); isState {
			var state struct {
				ClusterID string `json:"cluster_id"`
			}
			_ = json.Unmarshal(readRegular(filepath.Join(dir, entry.Name())), &state)
			ids = append(ids, state.ClusterID)
		}
	}
	return ids
}

// readRegular reads nothing from a pipe, or from a file that is too large to be ours.
func readRegular(path string) []byte {
	const largest = 8 << 20
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || info.Size() > largest {
		return nil
	}
	content, _ := os.ReadFile(path)
	return content
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
