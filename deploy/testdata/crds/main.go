// Crds prints the Prometheus operator's CustomResourceDefinitions.
// It is a module of its own, to keep Kubernetes out of rollcall's go.mod.
package main

import (
	"log"
	"os"

	crd "github.com/prometheus-operator/prometheus-operator/example"
)

func main() {
	if err := crd.PrintAll(os.Stdout); err != nil {
		log.Fatal(err)
	}
}
