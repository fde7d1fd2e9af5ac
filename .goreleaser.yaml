# `make release` fills dist/. Nothing is published.
version: 2
project_name: rollcall

builds:
  - main: ./cmd/rollcall
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X main.version=v{{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  # The repository's own layout, on which the chart's links and the guides' commands depend.
  - wrap_in_directory: true
    files:
      - README*
      - docs
      - rules/*.yml
      - rules/*.tmpl
      - rules/recipes
      - dashboards/*.json
      - dashboards/*.yml
      - deploy/helm
      - deploy/roll
      - deploy/sidecar
      - deploy/strimzi
      - deploy/systemd

nfpms:
  - formats: [deb]
    description: Tells a Kafka rolling restart from a real incident
    maintainer: The rollcall authors
    section: net
    recommends: [ca-certificates]
    dependencies: [systemd | systemd-sysusers]
    contents:
      - src: deploy/systemd/rollcall.service
        dst: /lib/systemd/system/rollcall.service
      - src: deploy/systemd/rollcall.sysusers
        dst: /usr/lib/sysusers.d/rollcall.conf
      - src: deploy/systemd/rollcall.env
        dst: /etc/rollcall/rollcall.env
        type: config|noreplace
        file_info: {mode: 0600}
      - src: rules/*.{yml,tmpl}
        dst: /usr/share/rollcall/rules/
      - src: rules/recipes
        dst: /usr/share/rollcall/rules/recipes
      - src: dashboards/*.{json,yml}
        dst: /usr/share/rollcall/dashboards/
      - src: deploy/roll
        dst: /usr/share/rollcall/roll
      - src: docs
        dst: /usr/share/doc/rollcall
        type: tree
    scripts:
      postinstall: deploy/deb/postinst
      preremove: deploy/deb/prerm
      postremove: deploy/deb/postrm

checksum:
  name_template: checksums.txt

snapshot:
  version_template: "{{ .Version }}-dev.{{ .CommitTimestamp }}.{{ .ShortCommit }}"

changelog:
  disable: true

release:
  disable: true
