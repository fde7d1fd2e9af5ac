package sim

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

// glance says what a client can see of one broker, and whether writes succeed.
func glance(c *Cluster, id int32) string {
	words := []string{[]string{"answers", "refuses", "hangs"}[c.Reach(id)]}
	var leads, inISR, offline, held int
	for _, t := range c.ControllerView().Topics {
		for _, p := range t.Partitions {
			leads += count(p.Leader == id)
			held += count(slices.Contains(p.Replicas, id))
			inISR += count(slices.Contains(p.ISR, id))
			offline += count(slices.Contains(p.Offline, id))
		}
	}
	failing, _ := c.Unwritable()
	for word, holds := range map[string]bool{
		"listed": c.Listed(id), "leads": leads > 0, "in-sync": inISR == held, "partly-in-sync": 0 < inISR && inISR < held,
		"offline": offline > 0, "writes-fail": failing > 0,
	} {
		if holds {
			words = append(words, word)
		}
	}
	slices.Sort(words[1:])
	return strings.Join(words, " ")
}

func count(holds bool) int {
	if holds {
		return 1
	}
	return 0
}

// watch returns each change in what is seen of a broker.
func watch(c *Cluster, id int32, d time.Duration) []string {
	var lines []string
	for start, last := c.Now(), ""; c.Now() <= start+d; c.Advance(100 * time.Millisecond) {
		if seen := glance(c, id); seen != last {
			lines, last = append(lines, fmt.Sprint(c.Now()-start, " ", seen)), seen
		}
	}
	return lines
}

func TestOrderOfEvents(t *testing.T) {
	kraft, zooKeeper := Spec{Topics: Topics(30)}, Spec{Topics: Topics(30), ZooKeeper: true}
	for _, tc := range []struct {
		name string
		spec Spec
		act  func(*Cluster)
		want []string
	}{
		{"clean stop", kraft, func(c *Cluster) { c.Stop(2) },
			[]string{"0s answers listed", "3s refuses offline"}},
		{"clean stop with ZooKeeper", zooKeeper, func(c *Cluster) { c.Stop(2) },
			[]string{"0s refuses in-sync leads listed writes-fail", "200ms refuses listed offline", "3.2s refuses offline"}},
		{"clean stop while leading nothing", kraft, func(c *Cluster) { c.Stop(2); c.Start(2); c.Advance(time.Minute); c.Stop(2) },
			[]string{"0s refuses offline"}},
		{"kill", kraft, func(c *Cluster) { c.Kill(2) },
			[]string{"0s refuses in-sync leads listed writes-fail", "9s refuses offline"}},
		{"kill with ZooKeeper", zooKeeper, func(c *Cluster) { c.Kill(2) },
			[]string{"0s refuses in-sync leads listed writes-fail", "16s refuses offline"}},
		{"kill of the active controller", Spec{Topics: Topics(30), Voters: []int32{2, 1, 3}}, func(c *Cluster) { c.Kill(2) },
			[]string{"0s refuses in-sync leads listed writes-fail", "10.5s refuses offline"}},
		{"freeze", kraft, func(c *Cluster) { c.Freeze(2) },
			[]string{"0s hangs in-sync leads listed writes-fail", "9s hangs offline"}},
		{"kill and start at once", kraft, func(c *Cluster) { c.Kill(2); c.Start(2) },
			[]string{"0s refuses in-sync leads listed writes-fail", "9s refuses offline", "9.5s refuses listed", "9.7s answers listed", "10s answers in-sync listed"}},
		{"kill and start at once with ZooKeeper", zooKeeper, func(c *Cluster) { c.Kill(2); c.Start(2) },
			[]string{"0s refuses in-sync leads listed writes-fail", "16s refuses offline"}},
		{"kill without a quorum", kraft, func(c *Cluster) { c.LoseQuorum(); c.Kill(2) },
			[]string{"0s refuses in-sync leads listed writes-fail"}},
		{"isolation", kraft, func(c *Cluster) { c.Isolate(2) },
			[]string{"0s answers in-sync leads listed", "9s answers offline"}},
		{"path cut", kraft, func(c *Cluster) { c.CutPath(2) },
			[]string{"0s hangs in-sync leads listed"}},
		{"fetcher stall", kraft, func(c *Cluster) { c.StallFetcher(2) },
			[]string{"0s answers in-sync leads listed writes-fail", "35s answers leads listed partly-in-sync"}},
		{"failed directory", kraft, func(c *Cluster) { c.FailLogDir(2) },
			[]string{"0s answers leads listed offline partly-in-sync"}},
		{"Express without ISR shrinkage", Spec{Topics: Topics(30), KeepISR: true}, func(c *Cluster) { c.Stop(2) },
			[]string{"0s answers in-sync listed", "3s refuses in-sync"}},
	} {
		t.Run(tc.name, func(t *testing.T) {
			c := New(tc.spec)
			tc.act(c)
			if diff := cmp.Diff(tc.want, watch(c, 2, time.Minute)); diff != "" {
				t.Error(diff)
			}
		})
	}
}
