# What rollcall costs. docs/validation.md has the method and the figures.

# Paths of other exporters to measure in the same run.
PEERS ?=
# One of fleet, brokers and partitions. Without it, all three are measured.
ROW ?=

# The daemon is built without cgo, as a release is.
BENCH = CGO_ENABLED=0 go test -tags=bench -count=1 -timeout=1h -v ./test/bench

.PHONY: bench bench-broker

bench:
	$(BENCH) -run='TestCost/$(ROW)' $(addprefix -peer=,$(abspath $(PEERS))) $(TESTFLAGS)

bench-broker: tools-kafka
	$(BENCH) -run=TestBrokerLoad $(TESTFLAGS)
