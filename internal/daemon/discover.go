package daemon

import (
	"cmp"
	"context"
	"errors"
	"time"

	"rollcall/internal/config"
)

const (
	// discoverInterval is under the blind budget, so a cluster that is being deleted is dropped before it pages.
	discoverInterval = time.Minute
	// discoverRetry applies while a failure leaves nothing discovered.
	discoverRetry = 10 * time.Second
)

// discover runs the file's searches, and at once when it changes. It is idle while there are none.
func (f *Fleet) discover(ctx context.Context) {
	for again := (<-chan time.Time)(nil); ; {
		select {
		case <-ctx.Done():
			return
		case <-f.fileChanged:
		case <-again:
		}
		f.mu.Lock()
		file := f.file
		f.mu.Unlock()
		found, err := f.Discover(ctx, file)
		if ctx.Err() != nil {
			return
		}
		f.found(ctx, found, err)
		switch {
		case len(file.Searches) == 0:
			again = nil
		case err != nil && len(found) == 0:
			again = time.After(discoverRetry)
		default:
			again = time.After(discoverInterval)
		}
	}
}

func (f *Fleet) found(ctx context.Context, discovered []config.Cluster, failure error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.discovered, f.searched, f.searchFailure = discovered, true, failure
	f.applyFile(ctx)
}

// applyFile watches the file's clusters, and then the discovered ones that it does not list.
func (f *Fleet) applyFile(ctx context.Context) {
	whole, leftOut := f.file.With(f.discovered)
	problem := cmp.Or(f.searchFailure, leftOut)
	if problem == nil && f.searched && f.Only != "" {
		_, problem = whole.Find(f.Only)
	}
	if problem == nil && f.searched && len(whole.Clusters) == 0 {
		problem = errors.New("discover: no cluster matches, so nothing is watched: check the region, the tags and the account")
	}

	next := *f.roster.Load()
	was := next.discoveryProblem
	if next.search = nil; len(f.file.Searches) > 0 {
		next.search = &f.file.Searches[0]
		f.firstSearch.Do(func() { f.running.Go(func() { f.pageForUndiscovered(ctx) }) })
	}
	if next.discoveryProblem = ""; problem != nil {
		next.discoveryProblem = problem.Error()
	}
	if was == "" {
		next.problemSince = time.Now()
	}
	f.roster.Store(&next)
	switch {
	case next.discoveryProblem == was:
	case problem != nil:
		f.Logger.Error().Err(problem).Msg("some clusters may go unwatched; those that were discovered stay")
	default:
		f.Logger.Info().Msg("discovery works again")
	}
	f.apply(ctx, whole.Clusters)
}
