.PHONY: test-rules test-alerts test-rulers

# promtool's and amtool's verdict on the shipped files, in seconds. `make test` includes it.
test-rules: tools-prometheus
	go test -count=1 -vet=off -run='TestFilesAreValid|TestShipped|TestAnnotations' $(TESTFLAGS) ./rules

# Stories on simulated clusters, all at once and in real time, through real Prometheus and Alertmanager.
# Before them, every scenario of the detector through both the rules and the daemon's own alerts.
test-alerts: tools-prometheus
	go test -tags=alerts -count=1 -run=TestEveryScenarioDecidesAlike $(TESTFLAGS) ./detector
	go test -tags=alerts -count=1 -timeout=30m -parallel=64 -run=TestSimulatedChain $(TESTFLAGS) ./test/chain

# One daemon's roll and incidents through each ruler at once. The first run builds the current ones, in about twelve minutes.
test-rulers: tools-prometheus
	scripts/get-rulers
	go test -tags=rulers -count=1 -timeout=30m -v -run=TestEveryRuler $(TESTFLAGS) ./test/rulers
