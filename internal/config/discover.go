package config

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"rollcall/internal/connect/msk"
)

const (
	arnVariable = "ROLLCALL_MSK_CLUSTER_ARN"
	maxSearches = 100
)

// A Search is one region of an entry under discover.
type Search struct {
	Region string
	// Config has the entry's settings over the defaults, and so the identity to list clusters as.
	Config Config

	// tags has the values that each tag may have. None stands for any.
	tags     map[string][]string
	settings layer
	// A name gets what sets its search apart from the file's first. So it never depends on what else is found.
	namesRegion, namesAccount bool
}

// Matches reports whether a cluster has every tag that is asked for.
func (s Search) Matches(tags map[string]string) bool {
	for name, wanted := range s.tags {
		if value, has := tags[name]; !has || wanted != nil && !slices.Contains(wanted, value) {
			return false
		}
	}
	return true
}

// Cluster returns a cluster that the search has found.
func (s Search) Cluster(arn msk.ARN) (Cluster, error) {
	name := msk.Settings{ClusterARN: arn}.ClusterName()
	if s.namesRegion || s.namesAccount {
		name += "." + s.Region // MSK allows no dot in a name
	}
	if s.namesAccount {
		name += "." + arn.Account()
	}
	return s.settings.under(layer{values: map[string]string{arnVariable: string(arn), nameVariable: name}}).cluster()
}

// With returns the file as if it listed the discovered clusters too, after its own.
// The error names those that are left out for another cause than being listed already.
func (f *File) With(discovered []Cluster) (*File, error) {
	whole := *f
	whole.Clusters, whole.Searches = slices.Clone(f.Clusters), nil
	arns, nameIsListed := map[msk.ARN]bool{}, map[string]bool{}
	for _, c := range f.Clusters {
		arns[c.MSK.ClusterARN], nameIsListed[strings.ToLower(c.Name())] = true, true
	}
	var clashing, surplus []string
	for _, c := range discovered {
		arn, name := c.MSK.ClusterARN, strings.ToLower(c.Name())
		switch listed, taken := nameIsListed[name]; {
		case listed || arn != "" && arns[arn]:
		case taken:
			clashing = append(clashing, string(arn))
		case len(whole.Clusters) == MaxClusters:
			surplus = append(surplus, c.Name())
		default:
			whole.Clusters, arns[arn], nameIsListed[name] = append(whole.Clusters, c), true, false
		}
	}
	var problems []string
	if clashing != nil {
		problems = append(problems, "another cluster has the name of "+some(clashing)+": list it under clusters, with a name of its own")
	}
	if surplus != nil {
		problems = append(problems, "over the limit of 1,000 clusters, and not watched: "+some(surplus))
	}
	if problems == nil {
		return &whole, nil
	}
	return &whole, fmt.Errorf("discover: %s", strings.Join(problems, "; "))
}

// searches takes one entry, or a list of them.
func (p *parser) searches(section pair, defaults layer) (searches []Search, err error) {
	if section.value == nil || isNull(section.value) {
		return nil, nil
	}
	for _, entry := range items(section.value) {
		more, err := p.search(entry, defaults)
		if err != nil {
			return nil, err
		}
		if searches = append(searches, more...); len(searches) > maxSearches {
			return nil, faultAt(entry, "discover: takes at most %d regions in all", maxSearches)
		}
	}
	for i, s := range searches {
		searches[i].namesRegion = s.Region != searches[0].Region
		searches[i].namesAccount = s.Config.Security.AWSRoleARN != searches[0].Config.Security.AWSRoleARN
	}
	return searches, nil
}

var awsRegion = regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`)

func (p *parser) search(entry *yaml.Node, defaults layer) (searches []Search, err error) {
	if entry.Kind != yaml.MappingNode {
		return nil, faultAt(entry, "discover: takes a list of maps, as in: - region: eu-west-1")
	}
	var regions []*yaml.Node
	var s Search
	settings := &yaml.Node{Kind: yaml.MappingNode}
	pairs, err := p.pairs(entry, 0)
	for _, next := range pairs {
		switch next.key.Value {
		case "region", "regions":
			regions = append(regions, items(next.value)...)
		case "tags":
			var bad error
			s.tags, bad = p.tags(next)
			err = cmp.Or(err, bad)
		default:
			if _, known := p.settings[next.key.Value]; !known {
				err = cmp.Or(err, next.unknown(append(p.keys(), "region", "tags"), "there are region, tags and a cluster's settings"))
			}
			settings.Content = append(settings.Content, next.key, next.value)
		}
	}
	if err != nil {
		return nil, err
	}
	if len(regions) == 0 {
		return nil, faultAt(entry, "region: every entry under discover needs one, such as eu-west-1")
	}
	own, err := p.layer(pair{entry, settings}, true)
	if err != nil {
		return nil, err
	}
	s.settings, _ = defaults.forCluster(own)
	// What would be wrong with every cluster that it finds is wrong with the file.
	example, err := s.Cluster("arn:aws:kafka:eu-west-1:1:cluster/discovered/1")
	if err != nil {
		return nil, faultAt(entry, "%w", err)
	}
	for _, list := range regions {
		for region := range strings.SplitSeq(list.Value, ",") {
			if s.Region, s.Config = strings.TrimSpace(region), example.Config; !awsRegion.MatchString(s.Region) {
				return nil, faultAt(list, "region: takes one of AWS's regions, such as eu-west-1, or a list of them")
			}
			searches = append(searches, s)
		}
	}
	return searches, nil
}

func (p *parser) tags(section pair) (map[string][]string, error) {
	if section.value.Kind != yaml.MappingNode {
		return nil, section.fault("takes a map, as in: {env: prod}")
	}
	pairs, err := p.pairs(section.value, 0)
	tags := map[string][]string{}
	for _, next := range pairs {
		var values []string
		list := items(next.value)
		for _, item := range list {
			if item.Kind == yaml.ScalarNode {
				values = append(values, item.Value)
			}
		}
		if values == nil || len(values) < len(list) {
			return nil, section.fault("takes for each tag a value, a list of values, or null for any")
		}
		if tags[next.key.Value] = values; isNull(next.value) || slices.Contains(values, "*") {
			tags[next.key.Value] = nil
		}
	}
	return tags, err
}
