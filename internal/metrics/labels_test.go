package metrics

import (
	"slices"
	"testing"

	"rollcall/internal/config"
)

// A user's label of the same name would make the whole scrape invalid.
func TestEveryLabelIsReserved(t *testing.T) {
	for _, f := range families() {
		for _, name := range f.labels {
			if !slices.Contains(config.ReservedLabels(), name) {
				t.Errorf("ROLLCALL_LABELS may set %s, which %s has", name, f.name)
			}
		}
	}
}
