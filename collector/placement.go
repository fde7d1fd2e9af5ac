package collector

import (
	"encoding/json"

	"rollcall/detector"
)

// maxPlacementBytes is room for hundreds of racks.
const maxPlacementBytes = 64 << 10

type placementRule struct {
	Count       int `json:"count"`
	Constraints struct {
		Rack string `json:"rack"`
	} `json:"constraints"`
}

// parsePlacement reads confluent.placement.constraints. What it cannot
// understand gives an empty Placement, so that no replica passes for an observer.
func parsePlacement(text string) *detector.Placement {
	var doc struct {
		Replicas  []placementRule `json:"replicas"`
		Observers []placementRule `json:"observers"`
	}
	if len(text) > maxPlacementBytes || json.Unmarshal([]byte(text), &doc) != nil || len(doc.Replicas) == 0 {
		return &detector.Placement{}
	}
	synchronous, ok := rackCounts(doc.Replicas)
	observers, alsoOK := rackCounts(doc.Observers)
	if !ok || !alsoOK {
		return &detector.Placement{}
	}
	return &detector.Placement{Synchronous: synchronous, Observers: observers}
}

func rackCounts(rules []placementRule) (counts []detector.RackCount, ok bool) {
	for _, rule := range rules {
		if rule.Count < 1 || rule.Count > detector.MaxReplicas {
			return nil, false
		}
		counts = append(counts, detector.RackCount{Rack: rule.Constraints.Rack, Count: rule.Count})
	}
	return counts, true
}
