package detector_test

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"rollcall/detector"
)

// A Topic holds one list where the ISR is the replicas.
func TestATopicKeepsEachISRAsItWasGiven(t *testing.T) {
	var want []detector.Partition
	lists := [][]id{nil, {1}, {1, 2, 3}, {3, 1, 2}, {1, 2, 4}}
	for _, replicas := range lists {
		for _, isr := range lists {
			for _, offline := range lists {
				want = append(want, detector.Partition{Index: int32(len(want)), Replicas: replicas, ISR: isr, Offline: offline})
			}
		}
	}
	got := slices.Collect(detector.NewTopic("orders", [16]byte{}, want).Partitions())
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}
