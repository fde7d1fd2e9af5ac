//go:build alerts

package detector_test

import "testing"

func TestEveryScenarioDecidesAlike(t *testing.T) { decideAlike(t, scenarioFiles(t)) }
