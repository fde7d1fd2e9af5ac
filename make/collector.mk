.PHONY: test-evidence fuzz-collector

# Every kind of evidence, as real KRaft and ZooKeeper brokers give it.
test-evidence: tools-kafka
	go test -tags=evidence -count=1 -timeout=30m -run=TestRealBrokers $(TESTFLAGS) ./collector

FUZZTIME ?= 30s

fuzz-collector:
	go test -run='^$$' -fuzztime=$(FUZZTIME) -fuzz=FuzzRead ./collector/internal/metadata
	go test -run='^$$' -fuzztime=$(FUZZTIME) -fuzz=FuzzAnswer ./internal/wire
	go test -run='^$$' -fuzztime=$(FUZZTIME) -fuzz=FuzzAnswers ./collector
	go test -run='^$$' -fuzztime=$(FUZZTIME) -fuzz=FuzzPlacement ./collector
