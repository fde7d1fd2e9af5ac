package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"rollcall/internal/config"
	"rollcall/internal/connect/msk"
)

// A Finder discovers MSK clusters. It remembers each answer, so that a search which
// fails loses no cluster. Its zero value is ready, and is for one goroutine.
type Finder struct {
	file     *config.File
	listings map[place]*listing
}

// A place is the nth search in a region. It outlasts an edit of that search's tags or role.
type place struct {
	region string
	nth    int
}

type listing struct {
	// lister is nil until the credentials' files have been read.
	lister   *msk.Lister
	clusters []msk.Cluster
	failure  error
}

// Find runs the file's searches. Its error is one line, and comes with all the clusters that are known.
// The oldest is first, so that a new one never takes another's name, or its place within the limit.
func (f *Finder) Find(ctx context.Context, file *config.File) ([]config.Cluster, error) {
	listings := f.listingsOf(file)
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	var asking sync.WaitGroup
	for i, search := range file.Searches {
		asking.Go(func() { listings[i].failure = listings[i].refresh(ctx, search) })
	}
	asking.Wait()

	var found []config.Cluster
	var problems []string
	created := map[msk.ARN]time.Time{}
	for i, search := range file.Searches {
		failure := listings[i].failure
		for _, listed := range listings[i].clusters {
			if !search.Matches(listed.Tags) {
				continue
			}
			c, err := search.Cluster(listed.ARN)
			if failure = cmp.Or(failure, err); err == nil {
				found, created[listed.ARN] = append(found, c), listed.Created
			}
		}
		if failure != nil {
			problems = append(problems, fmt.Sprintf("discover: %s: %v", search.Region, failure))
		}
	}
	slices.SortStableFunc(found, func(a, b config.Cluster) int {
		return cmp.Or(created[a.MSK.ClusterARN].Compare(created[b.MSK.ClusterARN]), cmp.Compare(a.MSK.ClusterARN, b.MSK.ClusterARN))
	})
	if problems != nil {
		return found, errors.New(strings.Join(slices.Compact(problems), "; "))
	}
	return found, nil
}

// listingsOf has one for each search.
func (f *Finder) listingsOf(file *config.File) (listings []*listing) {
	kept, inRegion := map[place]*listing{}, map[string]int{}
	for _, search := range file.Searches {
		at := place{search.Region, inRegion[search.Region]}
		inRegion[search.Region]++
		l := cmp.Or(f.listings[at], &listing{})
		if file != f.file {
			l.lister = nil
		}
		kept[at], listings = l, append(listings, l)
	}
	f.file, f.listings = file, kept
	return listings
}

func (l *listing) refresh(ctx context.Context, search config.Search) error {
	if l.lister == nil {
		aws, err := search.Config.Security.AWSConfig(search.Region)
		if err != nil {
			return err
		}
		l.lister = new(msk.NewLister(search.Region, aws))
	}
	clusters, err := l.lister.List(ctx)
	if err == nil {
		l.clusters = clusters
	}
	return err
}
