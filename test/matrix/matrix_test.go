//go:build matrix

// Package matrix plays the main stories on every supported kind of cluster: `make test-matrix`.
package matrix

import (
	"fmt"
	"testing"

	"rollcall/internal/kafkatest"
	"rollcall/test/stories"
)

func TestZooKeeper(t *testing.T) {
	t.Parallel()
	for _, version := range []kafkatest.Version{"2.8.2", kafkatest.LastZooKeeper} {
		t.Run(string(version), func(t *testing.T) {
			stories.Play(t, kafkatest.Options{Version: version, Mode: kafkatest.ZooKeeper},
				stories.Roll, stories.CrashHeals, stories.TooEarly, stories.ZooKeeperLost)
		})
	}
}

func TestKRaft(t *testing.T) {
	t.Parallel()
	for _, version := range []kafkatest.Version{"3.6.2", "3.9.1", kafkatest.Latest} {
		for _, mode := range []kafkatest.Mode{kafkatest.Dedicated, kafkatest.Combined} {
			t.Run(fmt.Sprint(version, "-", mode), func(t *testing.T) {
				stories.Play(t, kafkatest.Options{Version: version, Mode: mode},
					stories.Roll, stories.CrashHeals, stories.TooEarly, stories.QuorumLost)
			})
		}
	}
}

func TestRollingUpgrade(t *testing.T) {
	stories.Play(t, kafkatest.Options{Version: kafkatest.LastZooKeeper, Controllers: 3}, stories.Upgrade)
}
