//go:build more

package roll_test

import "testing"

func TestMoreScripts(t *testing.T) {
	playAll(t, []story{
		{name: "stops at a restart that does nothing", wait: "5m", idle: true, restarted: []int32{2}, exit: 1, says: "has not gone within a minute"},
		{name: "stops at a restart of the wrong broker", wait: "5m", wrong: 3, restarted: []int32{2}, exit: 1, says: "broker 3 has left"},
	})
}
