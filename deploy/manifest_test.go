package deploy_test

import (
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"rollcall/internal/testkit/testtool"
)

// A manifest is a Kubernetes object, with as much of it typed as the tests read.
type manifest struct {
	Kind     string
	Metadata struct {
		Name, Namespace     string
		Labels, Annotations map[string]string
	}
	Data   map[string]string
	Status struct {
		QOSClass string `yaml:"qosClass"`
	}
	Items []yaml.Node

	node yaml.Node
}

type workload struct {
	Replicas int
	Template struct {
		Metadata struct{ Labels, Annotations map[string]string }
		Spec     pod
	}
}

type pod struct {
	Containers     []container
	InitContainers []container `yaml:"initContainers"`
	Volumes        []volume
	MountsToken    *bool `yaml:"automountServiceAccountToken"`
	Spread         []struct {
		Key string `yaml:"topologyKey"`
	} `yaml:"topologySpreadConstraints"`
}

type container struct {
	Name, Image   string
	Command, Args []string
	Env           []struct{ Name, Value string }
	Resources     struct{ Requests, Limits map[string]string }
	RestartPolicy string `yaml:"restartPolicy"`
	Ports         []struct {
		Name string
		Port int `yaml:"containerPort"`
	}
	Mounts []struct {
		Name string
		Path string `yaml:"mountPath"`
	} `yaml:"volumeMounts"`
	Startup   *probe `yaml:"startupProbe"`
	Readiness *probe `yaml:"readinessProbe"`
	Liveness  *probe `yaml:"livenessProbe"`
	Security  struct {
		ReadOnlyRoot bool `yaml:"readOnlyRootFilesystem"`
	} `yaml:"securityContext"`
}

type probe struct {
	HTTPGet struct{ Path, Port string } `yaml:"httpGet"`
	Exec    struct{ Command []string }
}

type volume struct {
	Name   string
	Secret struct {
		Name     string `yaml:"secretName"`
		Optional bool
		Items    []struct{ Key, Path string }
	}
	ConfigMap struct{ Name string } `yaml:"configMap"`
	EmptyDir  struct {
		SizeLimit string `yaml:"sizeLimit"`
	} `yaml:"emptyDir"`
	Claim struct {
		Name string `yaml:"claimName"`
	} `yaml:"persistentVolumeClaim"`
}

type manifests []manifest

func parseManifests(t *testing.T, documents string) (all manifests) {
	t.Helper()
	decoder := yaml.NewDecoder(strings.NewReader(documents))
	for {
		var node yaml.Node
		err := decoder.Decode(&node)
		if errors.Is(err, io.EOF) {
			return all
		}
		testtool.Must(t, err)
		all = append(all, unpack(t, node)...)
	}
}

// unpack gives a List's items, nothing for an empty document, and else the object.
func unpack(t *testing.T, node yaml.Node) (all manifests) {
	t.Helper()
	m := decode[manifest](t, node)
	for _, item := range m.Items {
		all = append(all, unpack(t, item)...)
	}
	if m.node = node; m.Kind != "" && m.Kind != "List" {
		all = append(all, m)
	}
	return all
}

func (all manifests) kinds() (kinds []string) {
	for _, m := range all {
		kinds = append(kinds, m.Kind)
	}
	slices.Sort(kinds)
	return kinds
}

func (all manifests) ofKind(kind string) manifests {
	return slices.DeleteFunc(slices.Clone(all), func(m manifest) bool { return m.Kind != kind })
}

// first finds the first object of any of the kinds.
func (all manifests) first(t *testing.T, kinds ...string) manifest {
	t.Helper()
	i := slices.IndexFunc(all, func(m manifest) bool { return slices.Contains(kinds, m.Kind) })
	if i < 0 {
		t.Fatalf("there is no %v among %v", kinds, all.kinds())
	}
	return all[i]
}

func (all manifests) workload(t *testing.T) workload {
	t.Helper()
	return spec[workload](t, all.first(t, "Deployment", "StatefulSet"))
}

func (all manifests) pod(t *testing.T) pod {
	t.Helper()
	return all.workload(t).Template.Spec
}

func spec[Spec any](t *testing.T, m manifest) Spec {
	t.Helper()
	return decode[struct{ Spec Spec }](t, m.node).Spec
}

func decode[T any](t *testing.T, node yaml.Node) (value T) {
	t.Helper()
	testtool.Must(t, node.Decode(&value))
	return value
}

func parseYAML[T any](t *testing.T, content string) (value T) {
	t.Helper()
	testtool.Must(t, yaml.Unmarshal([]byte(content), &value))
	return value
}
