apiVersion: v2
name: rollcall
description: Tells a Kafka rolling restart from a real incident.
type: application
version: 0.1.0
# The image's default tag, and what `make image` builds.
appVersion: dev
keywords: [kafka, prometheus, alerting]
