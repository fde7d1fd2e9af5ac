.PHONY: image release test-deploy test-release no-test-deploy tools-deploy tools-release tools-systemd

IMAGE ?= localhost/rollcall:dev
KUBERNETES_VERSION := 1.34.3

image:
	docker build --build-arg VERSION=$$(git describe --tags --always --dirty) --tag $(IMAGE) .

# On a tagged commit, the tag is the version. Elsewhere it is a snapshot's.
release: tools-release
	env goreleaser release --clean $(if $(shell git tag --points-at HEAD),,--snapshot)

# Checks what `make release` left in dist/. It installs and purges the .deb, so it needs root.
test-release: tools-deploy tools-kafka tools-prometheus
	go test -tags=deploy,release -count=1 -timeout=30m -run=TestRelease $(TESTFLAGS) ./deploy

# Programs on PATH serve where there is no micromamba.
test-deploy: tools-deploy tools-prometheus
	go test -tags=deploy -count=1 $(TESTFLAGS) ./deploy

# `make test` includes those tests wherever it can fetch their tools, and says so where it cannot.
ifneq ($(shell command -v micromamba),)
tools: tools-deploy
test: override TESTFLAGS += -tags=deploy
else
test: no-test-deploy
endif

no-test-deploy:
	@echo "Without micromamba, the chart, sidecar and Compose tests are left out: see make test-deploy." >&2

tools: tools-systemd

tools-systemd:
	@[ "$$(uname)" != Linux ] || $(GET_TOOL) apt systemd systemd-analyze

tools-deploy: tools-systemd
	@$(GET_TOOL) conda kubernetes-helm=4.2.0 helm
	@$(GET_TOOL) conda kubernetes-client=$(KUBERNETES_VERSION) kubectl
	@$(GET_TOOL) conda docker-compose=5.5.1 docker-compose
ifeq ($(shell uname),Linux)
	@$(GET_TOOL) conda kubernetes-server=$(KUBERNETES_VERSION) kube-apiserver kube-controller-manager
	@$(GET_TOOL) conda etcd=3.4.16 etcd
endif

tools-release:
	@$(GET_TOOL) conda goreleaser=2.11.2 goreleaser
