// Package daemon watches any number of clusters, each apart from the others, and serves what it concludes.
package daemon

import (
	"cmp"
	"context"
	"maps"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"rollcall/internal/config"
	"rollcall/internal/connect/access"
	"rollcall/internal/monitor"
	"rollcall/internal/web"
)

// openingLimit is how long the first request waits for a fleet's clusters to read their state.
const openingLimit = time.Second

// Options are a daemon's surroundings.
type Options struct {
	// Config is the environment's. Without File or Clusters, it is also that of the one cluster.
	Config config.Config
	// File is followed as it changes, and read at once for each of Hangups.
	File    *ClustersFile
	Hangups <-chan os.Signal
	// Only, if set, names the one cluster of File to watch.
	Only string
	// Clusters are a fleet that never changes.
	Clusters []config.Cluster
	// Discover runs File's searches, and gives all the clusters that it knows of even with an error. Nil asks MSK.
	Discover func(context.Context, *config.File) ([]config.Cluster, error)

	// Equip gives a cluster its dialer and its sources, each time that it is opened. Nil takes them from its settings.
	Equip   func(monitor.Options, config.Cluster) monitor.Options
	Version string
	Logger  zerolog.Logger
}

// A Fleet is a daemon's clusters.
type Fleet struct {
	Options
	state       stateRoot
	roster      atomic.Pointer[roster]
	fail        context.CancelCauseFunc
	fileChanged chan struct{}

	// mu is held while the roster is changed, and guards the rest.
	mu      sync.Mutex
	file    *config.File
	running sync.WaitGroup
	// searched is set once the searches have given discovered, and any searchFailure.
	searched      bool
	discovered    []config.Cluster
	searchFailure error
	// firstSearch starts what only a file with searches needs.
	firstSearch sync.Once
	// leftOpen is what the removed members have, by the address of their clusters.
	leftOpen map[string]*openAlerts
}

// A roster is the fleet at one moment. It is never modified.
type roster struct {
	members []*member
	byName  map[string]*member
	// listed also has the clusters of the file that this daemon leaves to others.
	listed map[string]bool
	// accepted is when the file last was, and refused why it is not now.
	accepted time.Time
	refused  string
	// search is the file's first, if it has any. discoveryProblem says why clusters may be missing, and problemSince since when.
	search           *config.Search
	discoveryProblem string
	problemSince     time.Time
	// ticketClusters raise the daemon's own tickets.
	ticketClusters []string
	removals       removals
}

// Run watches one cluster, with the dialer, sources and consumers given. It closes the listener.
func Run(ctx context.Context, listener net.Listener, o monitor.Options) error {
	return Serve(ctx, listener, Options{Config: o.Config, Version: o.Version, Logger: o.Logger, Equip: func(own monitor.Options, _ config.Cluster) monitor.Options {
		own.Dialer, own.Sources, own.Consumers = o.Dialer, o.Sources, o.Consumers
		return own
	}})
}

// Serve serves at once, and watches until ctx ends. It closes the listener.
// Settings that are of no use end it only where they are the environment's.
func Serve(ctx context.Context, listener net.Listener, o Options) error {
	if o.Equip == nil {
		o.Equip = equip
	}
	if o.Discover == nil {
		o.Discover = new(access.Finder).Find
	}
	f := &Fleet{Options: o, fileChanged: make(chan struct{}, 1), leftOpen: map[string]*openAlerts{}}
	f.state = stateRoot{path: o.Config.StateDir, disk: make(chan struct{}, 1), namesDisk: make(chan struct{}, 1)}
	f.roster.Store(&roster{})
	life, fail := context.WithCancelCause(ctx)
	f.fail = fail
	defer f.wait()
	defer fail(nil)

	f.start(life)
	f.awaitOpening(life)
	if ctx.Err() == nil && life.Err() != nil {
		listener.Close()
		return context.Cause(life)
	}
	return web.Serve(life, listener, f.routes(), o.Config.WebConfigFile, o.Logger)
}

func (f *Fleet) fromEnvironment() bool { return f.File == nil && f.Clusters == nil }

func (f *Fleet) start(ctx context.Context) {
	switch {
	case f.fromEnvironment():
		f.apply(ctx, []config.Cluster{{Config: f.Config}})
	case f.File == nil:
		f.apply(ctx, f.Clusters)
	default:
		f.roster.Store(&roster{removals: removals{known: f.state.knownNames()}})
		f.reloaded(ctx, f.File.File, nil)
		// Neither is waited for: a disk or an API that hangs must not keep the daemon from stopping.
		go f.File.follow(ctx, f.Hangups, func(file *config.File, err error) { f.reloaded(ctx, file, err) })
		go f.discover(ctx)
	}
}

func (f *Fleet) awaitOpening(ctx context.Context) {
	limit := openingLimit
	if f.fromEnvironment() {
		limit = stopLimit
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	for _, m := range f.roster.Load().members {
		select {
		case <-m.opened:
		case <-ctx.Done():
		}
	}
}

// wait is called once the context has ended. It gives up on a cluster that hangs in reading a file.
func (f *Fleet) wait() {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		f.mu.Lock() // so that no member starts meanwhile
		defer f.mu.Unlock()
		f.running.Wait()
	}()
	select {
	case <-stopped:
	case <-time.After(stopLimit):
	}
}

func (f *Fleet) reloaded(ctx context.Context, file *config.File, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil && f.Only != "" && len(file.Searches) == 0 {
		_, err = file.Find(f.Only)
	}
	next := *f.roster.Load()
	if err != nil {
		f.Logger.Error().Err(err).Msg("the clusters file is refused, and the one before it stays in force")
		next.refused = err.Error()
		f.roster.Store(&next)
		return
	}
	f.file, f.searched, next.refused, next.accepted = file, f.searched && next.search != nil, "", time.Now()
	f.roster.Store(&next)
	f.applyFile(ctx)
	select {
	case f.fileChanged <- struct{}{}:
	default:
	}
	for _, warning := range file.Warnings {
		f.Logger.Warn().Msg(warning)
	}
	f.Logger.Info().Int("clusters", len(file.Clusters)).Msg("loaded the clusters file")
}

// apply waits for no cluster, and leaves alone those whose settings are as they were.
func (f *Fleet) apply(ctx context.Context, clusters []config.Cluster) {
	before := f.roster.Load()
	if ctx.Err() != nil && before.members != nil {
		return
	}
	next := new(*before)
	next.members, next.byName, next.listed = nil, map[string]*member{}, map[string]bool{}
	for _, c := range clusters {
		if next.listed[c.Name()] = true; f.Only == "" || f.Only == c.Name() {
			m := before.byName[c.Name()]
			if m == nil {
				m = f.newMember(c)
			}
			next.members, next.byName[m.name] = append(next.members, m), m
		}
	}
	next.ticketClusters = ticketClusters(clusters, next.byName)
	// One that only the last process knew may be one that a search has yet to find.
	complete := next.search == nil || f.searched && f.searchFailure == nil
	next.removals = before.removals.after(next.listed, func(name string) bool { return complete || before.listed[name] })
	f.roster.Store(next)
	if f.File != nil && f.state.path != "" && !slices.Equal(next.removals.known, before.removals.known) {
		f.running.Go(func() { f.state.keepNames(func() []string { return f.roster.Load().removals.known }) })
	}

	maps.DeleteFunc(f.leftOpen, func(_ string, open *openAlerts) bool { return open.none() })
	for name, m := range before.byName {
		if next.byName[name] == nil {
			m.stop()
			f.leftOpen[address(m.wanted.Load())] = m.leftOpen
			m.log.Info().Msg("removed the cluster")
		}
	}
	for _, c := range clusters {
		switch m := next.byName[c.Name()]; {
		case m == nil:
		case before.byName[m.name] == nil:
			f.launch(ctx, m, before.members != nil)
			m.logWarnings(c)
		case m.want(c):
			m.log.Info().Msg("altered the cluster")
			m.logWarnings(c)
		}
	}
}

// address tells a cluster that was renamed, or is back, from a new one.
func address(c *config.Cluster) string {
	return cmp.Or(string(c.MSK.ClusterARN), strings.Join(c.Brokers, ","), c.Security.ClientProperties)
}

func (f *Fleet) launch(ctx context.Context, m *member, added bool) {
	if added {
		m.log.Info().Msg("added the cluster")
	}
	at := address(m.wanted.Load())
	earlier := f.leftOpen[at]
	delete(f.leftOpen, at)
	ctx, m.stop = context.WithCancel(ctx)
	f.running.Go(func() { m.run(ctx, earlier) })
}

func (f *Fleet) lists(name string) bool { return f.roster.Load().listed[name] }

func (f *Fleet) claimant(name, clusterID string) claimant {
	r := f.roster.Load()
	return claimant{name: name, clusterID: clusterID, sole: len(r.listed) == 1 && r.search == nil, unfiled: f.fromEnvironment()}
}
