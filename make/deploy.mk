.PHONY: image release test-release tools-deploy tools-release

IMAGE ?= localhost/rollcall:dev
KUBERNETES_VERSION := 1.34.3

image:
	docker build --build-arg VERSION=$$(git describe --tags --always --dirty) --tag $(IMAGE) .

# On a tagged commit, the tag is the version. Elsewhere it is a snapshot's.
release: tools-release
	env goreleaser release --clean $(if $(shell git tag --points-at HEAD),,--snapshot)

# Checks what `make release` left in dist/. It installs and purges the .deb, so it needs root.
test-release: tools-deploy tools-kafka tools-prometheus
	go test -tags=release -count=1 -timeout=30m -run=TestRelease $(TESTFLAGS) ./deploy

tools: tools-deploy

# Without micromamba, programs on PATH serve. One that is missing fails its own tests, and holds up no others.
tools-deploy:
	-@$(GET_TOOL) conda kubernetes-helm=4.2.0 helm
	-@$(GET_TOOL) conda kubernetes-client=$(KUBERNETES_VERSION) kubectl
	-@$(GET_TOOL) conda docker-compose=5.5.1 docker-compose
ifeq ($(shell uname),Linux)
	-@$(GET_TOOL) conda kubernetes-server=$(KUBERNETES_VERSION) kube-apiserver kube-controller-manager
	-@$(GET_TOOL) conda etcd=3.4.16 etcd
	-@$(GET_TOOL) apt systemd systemd-analyze
endif

tools-release:
	@$(GET_TOOL) conda goreleaser=2.11.2 goreleaser
