.PHONY: test-evidence fuzz-collector

# Every kind of evidence, as real KRaft and ZooKeeper brokers give it.
test-evidence: tools-kafka
	go test -tags=evidence -count=1 -timeout=30m -run=TestRealBrokers $(TESTFLAGS) ./collector

FUZZTIME ?= 30s
# Shrinking each new input would take most of so short a run.
FUZZ = go test -run='^$$' -fuzztime=$(FUZZTIME) -fuzzminimizetime=10x

fuzz-collector:
	$(FUZZ) -fuzz=FuzzRead ./collector/internal/metadata
	$(FUZZ) -fuzz=FuzzAnswer ./internal/wire
	$(FUZZ) -fuzz=FuzzAnswers ./collector
	$(FUZZ) -fuzz=FuzzPlacement ./collector
