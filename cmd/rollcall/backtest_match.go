package main

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/common/model"

	"rollcall/internal/backtest"
	"rollcall/internal/config"
	"rollcall/internal/wiring/classify"
	"rollcall/internal/wiring/promapi"
)

// matchByName finds the label by which a team's series name one cluster of a fleet.
// Without it, every cluster would be given the same history.
func matchByName(ctx context.Context, api *promapi.Client, o backtest.Options, name string, fleet []config.Cluster) (promapi.Matcher, error) {
	var selectors []string
	for _, signal := range []classify.Signal{classify.UnderReplicated, classify.ActiveController, classify.Brokers} {
		for _, selector := range signal.Selectors() {
			selectors = append(selectors, strings.TrimSuffix(selector, "}")+`,partition=""}`)
		}
	}
	series, err := api.Series(ctx, o.Start, o.End, selectors...)
	if err != nil {
		return promapi.Matcher{}, err
	}
	if m, found := labelNaming(series, name, fleet); found {
		return m, nil
	}
	return promapi.Matcher{}, fmt.Errorf(`no label of this Prometheus's Kafka series names %s: say which are its own, with --cluster %[1]s --match MATCHERS`, name)
}

// labelNaming prefers a value that is the name to one that has it, as kafka-orders has, and then
// a label that speaks of a cluster. A label with several such values names brokers.
func labelNaming(series []model.Metric, name string, fleet []config.Cluster) (promapi.Matcher, bool) {
	values := map[string]map[string]bool{}
	for _, labels := range series {
		for label, value := range labels {
			longer := func(c config.Cluster) bool { return len(c.Name()) > len(name) && hasWords(string(value), c.Name()) }
			if label != model.MetricNameLabel && label != "topic" && hasWords(string(value), name) && !slices.ContainsFunc(fleet, longer) {
				if values[string(label)] == nil {
					values[string(label)] = map[string]bool{}
				}
				values[string(label)][string(value)] = true
			}
		}
	}
	var found []promapi.Matcher
	for label, own := range values {
		if own[name] {
			found = append(found, promapi.Matcher{Name: label, Op: promapi.Equal, Value: name})
		} else if len(own) == 1 && label != model.InstanceLabel && label != "pod" {
			found = append(found, promapi.Matcher{Name: label, Op: promapi.Equal, Value: slices.Collect(maps.Keys(own))[0]})
		}
	}
	if len(found) == 0 {
		return promapi.Matcher{}, false
	}
	return slices.MinFunc(found, func(a, b promapi.Matcher) int {
		return cmp.Or(len(a.Value)-len(b.Value), strings.Count(b.Name, "cluster")-strings.Count(a.Name, "cluster"), cmp.Compare(a.Name, b.Name))
	}), true
}

func hasWords(text, words string) bool {
	spaced := strings.NewReplacer("-", " ", "_", " ", ".", " ", "/", " ", ":", " ").Replace
	return strings.Contains(" "+spaced(text)+" ", " "+spaced(words)+" ")
}

// needsMatch reports whether one cluster of several is meant, and --match does not pick it out.
func (in *invocation) needsMatch(match []string) bool {
	switch {
	case in.cluster == "" || in.file == nil || len(in.file.Clusters) == 1:
		return false
	case in.all != nil:
		return !in.all.templated("match")
	}
	return len(match) == 0
}
