//go:build deploy

package deploy_test

import (
	"slices"
	"strings"
	"testing"

	"rollcall/internal/testkit/testtool"
)

func TestKubernetesAdmitsEveryFormAsRestricted(t *testing.T) {
	t.Parallel()
	c := startControlPlane(t)
	c.installOperatorKinds(t)

	c.restrictedNamespace(t, "payments") // the fleet puts an AlertmanagerConfig there
	for _, variant := range variants() {
		t.Run(variant, func(t *testing.T) {
			c.restrictedNamespace(t, variant)
			run(t, "helm", "install", "rollcall", chart, "--kubeconfig="+c.kubeconfig, "--namespace="+variant, "--values="+valuesFile(variant))
			if variant != "rules-only" {
				c.awaitPods(t, variant, "app.kubernetes.io/name=rollcall", 2)
			}
		})
	}

	t.Run("an upgrade turns persistence on", func(t *testing.T) {
		run(t, "helm", "upgrade", "rollcall", chart, "--kubeconfig="+c.kubeconfig, "--namespace=least", "--reuse-values", "--set=persistence.enabled=true")
		c.awaitPods(t, "least", "statefulset.kubernetes.io/pod-name", 2)
	})

	t.Run("the sidecar joins a running StatefulSet", func(t *testing.T) {
		c.restrictedNamespace(t, "sidecar")
		c.create(t, "sidecar", testtool.ReadFile(t, "testdata/brokers.yaml"))
		c.create(t, "sidecar", testtool.ReadFile(t, "sidecar/podmonitor.yaml"))
		c.kubectl(t, "patch", "statefulset", "kafka", "--namespace=sidecar", "--patch-file=sidecar/rollcall.yaml")
		// No broker ever becomes ready here, so the controller would not replace one by itself.
		c.kubectl(t, "scale", "statefulset", "kafka", "--namespace=sidecar", "--replicas=4")
		if class := c.awaitPods(t, "sidecar", "rollcall=sidecar", 1)[0].Status.QOSClass; class != "Guaranteed" {
			t.Errorf("the sidecar made the broker's pod %s", class)
		}
	})

	t.Run("the sidecar's claim stands beside the broker's", func(t *testing.T) {
		c.restrictedNamespace(t, "claim")
		c.create(t, "claim", patchedBrokers(t, "rollcall.yaml", "state-claim.yaml"))
		var claims []string
		for _, v := range spec[pod](t, c.awaitPods(t, "claim", "apps.kubernetes.io/pod-index=0", 1)[0]).Volumes {
			claims = append(claims, v.Claim.Name)
		}
		if !slices.Contains(claims, "data-kafka-0") || !slices.Contains(claims, "rollcall-state-kafka-0") {
			t.Errorf("the pod's claims are %q", claims)
		}
	})

	t.Run("the checks can fail", func(t *testing.T) {
		c.refuses(t, "least", "apiVersion: v1\nkind: Pod\nmetadata: {name: lax}\nspec: {serviceAccountName: rollcall, containers: [{name: lax, image: lax}]}", "violates PodSecurity")
		c.refuses(t, "least", strings.Replace(testtool.ReadFile(t, "sidecar/podmonitor.yaml"), "interval:", "intervall:", 1), "intervall")
	})
}
