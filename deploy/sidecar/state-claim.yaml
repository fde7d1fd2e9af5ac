# Keeps each sidecar's events and recordings when its pod is replaced. A JSON patch, for use after
# rollcall.yaml: the claim takes the place of the emptyDir of the same name. The pod needs an fsGroup.
#
# A running StatefulSet's claims cannot be changed, and the broker then also waits for this volume.
# docs/guides/kubernetes.md has the steps.
- op: add
  path: /spec/volumeClaimTemplates/-
  value:
    metadata:
      name: rollcall-state
    spec:
      accessModes: [ReadWriteOnce]
      resources:
        requests:
          storage: 1Gi
