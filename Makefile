# `make test` gets what the tests need and runs them all. docs/testing.md has the rest.

PKGS ?= ./...
# Further flags for go test, such as -race, or -v -run=TestRoll.
TESTFLAGS ?=

# go.mod's toolchain line is ignored where GOTOOLCHAIN=local, and is only a minimum elsewhere.
export GOTOOLCHAIN := $(shell sed -n 's/^toolchain //p' go.mod)

GET_TOOL := scripts/get-tool
export PATH := $(shell $(GET_TOOL) bin):$(PATH)

GOLANGCI_LINT_VERSION := 2.15.0
# Debian's Alertmanager does not embed these, and will not start without them.
ALERTMANAGER_TEMPLATES := $(addprefix /usr/share/prometheus/alertmanager/,default.tmpl email.tmpl)

.PHONY: build compile-tests test test-short test-more-stories test-matrix lint tools tools-kafka tools-prometheus tools-browser tools-lint

build:
	go build -o bin/rollcall ./cmd/rollcall

compile-tests:
	go list -export -test $(TESTFLAGS) $(PKGS) >/dev/null

test: tools compile-tests
	scripts/run-tests "$(PKGS)" $(TESTFLAGS)

test-short:
	go test -short $(TESTFLAGS) $(PKGS)

test-more-stories: tools-kafka
	go test -tags=more -count=1 -timeout=2h -run=TestMore $(TESTFLAGS) ./test/stories

test-matrix: tools-kafka
	go test -tags=matrix -count=1 -timeout=2h $(TESTFLAGS) ./test/matrix

# Every build tag that guards a test, so that none escapes the linters.
TEST_TAGS = $(shell grep -rh '^//go:build ' --include='*_test.go' . | cut -d' ' -f2- | grep -oE '[a-z0-9_]+' | grep -vxE 'linux|darwin|unix|race|ignore' | sort -u | paste -sd, -)

# With TESTFLAGS=-race, the linters use what was compiled for the tests.
LINT_ENV = GOFLAGS="$$(go env GOFLAGS) $(filter -race,$(TESTFLAGS))"

lint: tools-lint
	$(LINT_ENV) go vet -tags=$(TEST_TAGS) $(PKGS)
	$(LINT_ENV) golangci-lint run --build-tags=$(TEST_TAGS) $(PKGS)

# A file in make/ adds its own with `tools: tools-NAME`.
tools: tools-kafka tools-prometheus tools-browser

tools-kafka:
	@$(GET_TOOL) apt default-jre-headless java
	@java --version | awk 'NR == 1 { major = $$2 + 0 } END { exit major < 17 }' || \
	{ echo "Kafka 4 needs Java 17 or later first on PATH: install openjdk-17-jre-headless or the like" >&2; exit 1; }
	@$(GET_TOOL) apt maven mvn

tools-prometheus:
	@$(GET_TOOL) unpack prometheus prometheus promtool
	@$(GET_TOOL) unpack prometheus-alertmanager prometheus-alertmanager amtool
	@$(GET_TOOL) place prometheus-alertmanager $(ALERTMANAGER_TEMPLATES)

tools-browser:
	@$(GET_TOOL) apt chromium chromium

# Built here, since it reads only what a Go no newer than its own compiled.
tools-lint:
	@$(GET_TOOL) go github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_LINT_VERSION) golangci-lint

include $(wildcard make/*.mk)
