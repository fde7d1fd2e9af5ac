package config

import (
	"fmt"
	"strings"
	"testing"

	"rollcall/internal/connect/msk"
)

func discovered(t *testing.T, s Search, name string) Cluster {
	t.Helper()
	c, err := s.Cluster(msk.ARN("arn:aws:kafka:" + s.Region + ":42:cluster/" + name + "/1"))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestADiscoveredClusterTakesTheDefaultsAndASteadyName(t *testing.T) {
	f := parse(t, `
discover:
  - {region: [eu-west-1, us-east-1], labels: {team: x, env: null}}
  - {region: eu-west-1, aws_role_arn: "arn:aws:iam::42:role/r", linger: 2m}
defaults: {linger: 1m, labels: {env: prod}}
`, nil)
	var got []string
	for _, s := range f.Searches {
		c := discovered(t, s, "orders")
		got = append(got, fmt.Sprint(c.Name(), " ", c.Linger, " ", map[string]string(c.Labels)))
	}
	if want := "orders 1m0s map[team:x], orders.us-east-1 1m0s map[team:x], orders.eu-west-1.42 2m0s map[env:prod]"; strings.Join(got, ", ") != want {
		t.Errorf("got  %s\nwant %s", strings.Join(got, ", "), want)
	}
}

func TestTagsMustAllMatch(t *testing.T) {
	has := map[string]string{"env": "prod", "watch": "true", "id": "007", "empty": ""}
	for tags, want := range map[string]bool{
		"{}": true, "{env: prod, watch: true, id: 007}": true, "{env: [stage, prod]}": true, "{env: , watch: '*'}": true, "{empty: ''}": true,
		"{env: prod, watch: false}": false, "{env: Prod}": false, "{team: }": false, "{team: ''}": false, "{env: ''}": false,
	} {
		if got := parse(t, "discover: {region: eu-west-1, tags: "+tags+"}", nil).Searches[0].Matches(has); got != want {
			t.Errorf("%s: %t", tags, got)
		}
	}
}

func TestABadSearchIsRefusedWithItsLine(t *testing.T) {
	for entry, want := range map[string]string{
		"eu-west-1":                                             "line 2: discover: takes a list of maps",
		"{tags: {a: b}}":                                        "line 2: region: every entry",
		"{region: eu-west-1a}":                                  "line 2: region: takes one of",
		"{region: }":                                            "line 2: region: takes one of",
		"{regoin: eu-west-1}":                                   "did you mean region?",
		"{region: eu-west-1, tags: env=prod}":                   "line 2: tags: takes a map",
		"{region: eu-west-1, tags: {a: []}}":                    "line 2: tags: takes for each tag",
		"{region: eu-west-1, brokers: 'a:1'}":                   "line 2: brokers: tells one cluster from another",
		"{region: eu-west-1, linger: 5}":                        "line 2: linger: takes a duration",
		"{region: eu-west-1, slack_url: here}":                  "line 2: slack_url: takes one URL",
		"{region: [" + strings.Repeat("eu-west-1,", 101) + "]}": "at most 100 regions",
	} {
		if _, err := ParseFile("f", []byte("discover:\n- "+entry), nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", entry, err, want)
		}
	}
}

func TestListedClustersWinAndTheLimitHolds(t *testing.T) {
	f := parse(t, `
clusters:
  - {name: renamed, msk_cluster_arn: "arn:aws:kafka:eu-west-1:42:cluster/a/1"}
  - {name: b, brokers: "b:9092"}
discover: {region: eu-west-1}
`, nil)
	var found []Cluster
	for _, name := range []string{"a", "b", "c", "c"} {
		found = append(found, discovered(t, f.Searches[0], name))
	}
	whole, err := f.With(found)
	if err != nil || len(whole.Clusters) != 3 || whole.Clusters[1].MSK.ClusterARN != "" || whole.Clusters[2].Name() != "c" {
		t.Fatalf("%d clusters, and %v", len(whole.Clusters), err)
	}

	found = append(found, discovered(t, f.Searches[0], "C"))
	for i := range MaxClusters - 2 {
		c := found[2]
		c.ClusterName, c.MSK.ClusterARN = ClusterName(fmt.Sprint("n", i)), msk.ARN(fmt.Sprint(i))
		found = append(found, c)
	}
	whole, err = f.With(found)
	if got := fmt.Sprint(err); len(whole.Clusters) != MaxClusters || !strings.Contains(got, "cluster/C/1: list it") || !strings.HasSuffix(got, "not watched: n997") {
		t.Errorf("%d clusters, and %v", len(whole.Clusters), err)
	}
}
