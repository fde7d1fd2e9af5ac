package deploy_test

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/internal/config"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

const patience = 3 * time.Minute

// A launch is how one form of deployment starts rollcall.
type launch struct {
	args []string
	env  rollcalltest.Settings
	// mounts holds the files in each directory that the form provides.
	mounts map[string]files
}

// launchOf reads a container. Secrets and ConfigMaps are by name.
func launchOf(t *testing.T, p pod, c container, secrets map[string]files) launch {
	t.Helper()
	l := launch{args: c.Args, env: rollcalltest.Settings{}, mounts: map[string]files{}}
	for _, variable := range c.Env {
		l.env[variable.Name] = variable.Value
	}
	for _, mount := range c.Mounts {
		l.mounts[mount.Path] = nil
		for _, v := range p.Volumes {
			if v.Name == mount.Name {
				l.mounts[mount.Path] = v.show(t, secrets)
			}
		}
	}
	if listen := l.settings(t).Listen; string(listen) != fmt.Sprintf(":%d", c.Ports[0].Port) {
		t.Errorf("rollcall listens on %s, but the container's port is %d", listen, c.Ports[0].Port)
	}
	return l
}

// show gives what the kubelet would put in a volume, and fails where it would not start the pod.
func (v volume) show(t *testing.T, secrets map[string]files) files {
	t.Helper()
	secret, exists := secrets[cmp.Or(v.Secret.Name, v.ConfigMap.Name)]
	if v.Secret.Name != "" && !exists && !v.Secret.Optional {
		t.Fatalf("the pod would wait for the Secret %s", v.Secret.Name)
	}
	if len(v.Secret.Items) == 0 {
		return secret
	}
	shown := files{}
	for _, item := range v.Secret.Items {
		if content, has := secret[item.Key]; has {
			shown[item.Path] = content
		} else if !v.Secret.Optional {
			t.Fatalf("the Secret %s has no key %s", v.Secret.Name, item.Key)
		}
	}
	return shown
}

// settings reads the environment exactly as it was rendered.
func (l launch) settings(t *testing.T) config.Config {
	t.Helper()
	cfg, err := config.Load(l.env)
	testtool.Must(t, err)
	if len(cfg.Unknown) > 0 {
		t.Errorf("%v are not settings", cfg.Unknown)
	}
	return cfg
}

type instance struct {
	*testtool.Process
	env  rollcalltest.Settings
	root string
}

// mount fills a directory under the root, to which it also moves the paths in a clusters file.
func (i *instance) mount(t *testing.T, dir string, content files) {
	t.Helper()
	moved := files{}
	for name, data := range content {
		moved[name] = strings.ReplaceAll(data, ": /etc/rollcall/", ": "+i.root+"/etc/rollcall/")
	}
	writeFiles(t, filepath.Join(i.root, dir), moved)
}

// start runs the real binary. So that it touches nothing but what the test made, it listens
// on loopback, has any brokers replaced by the given ones, and finds its mounts under a temporary root.
func (l launch) start(t *testing.T, brokers string) *instance {
	t.Helper()
	env, root := maps.Clone(l.env), t.TempDir()
	env["ROLLCALL_LISTEN"] = testtool.Addr(t)
	if env["ROLLCALL_BROKERS"] != "" {
		env["ROLLCALL_BROKERS"] = brokers
	}
	i := &instance{testtool.NewProcess(t, "rollcall", 20), env, root}
	for dir, content := range l.mounts {
		i.mount(t, dir, content)
	}
	for name, value := range env {
		if !filepath.IsAbs(value) {
			continue
		}
		if env[name] = filepath.Join(root, value); !testtool.Exists(env[name]) {
			t.Fatalf("%s is %s, which nothing provides", name, value)
		}
	}
	i.Start(t, rollcalltest.Command(t, env, l.args...))
	t.Cleanup(func() {
		if code := i.Stop(t); code != 0 {
			t.Errorf("SIGTERM gave exit code %d", code)
		}
	})
	return i
}

// await waits for a route to answer 200, with the text in its body.
func (i *instance) await(t *testing.T, route, text string) {
	t.Helper()
	testtool.Await(t, patience, route, func() error {
		response, err := http.Get("http://" + i.env["ROLLCALL_LISTEN"] + route)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err == nil && (response.StatusCode != http.StatusOK || !strings.Contains(string(body), text)) {
			err = fmt.Errorf("it answers %s, without %s", response.Status, text)
		}
		return err
	})
}

func (i *instance) awaitVerdict(t *testing.T, cluster, verdict string) {
	t.Helper()
	i.await(t, "/metrics", fmt.Sprintf("rollcall_verdict{kafka_cluster=%q,verdict=%q} 1", cluster, verdict))
}

// awaitWatching wants a healthy verdict under that name, and state being kept.
func (i *instance) awaitWatching(t *testing.T, cluster string) {
	t.Helper()
	i.awaitVerdict(t, cluster, "healthy")
	i.awaitState(t)
}

// awaitState waits for the file that is written once a cluster has been seen.
func (i *instance) awaitState(t *testing.T) {
	t.Helper()
	testtool.Await(t, patience, "its state", func() error {
		_, err := os.Stat(filepath.Join(i.env["ROLLCALL_STATE_DIR"], "state.json"))
		return err
	})
}

// wantHealthy runs a health check's command, as a container's runtime would.
func (i *instance) wantHealthy(t *testing.T, command []string) {
	t.Helper()
	if command[0] != "rollcall" {
		t.Fatalf("the image has no %s", command[0])
	}
	testtool.Await(t, patience, "the health check", func() error {
		if result := rollcalltest.Run(t, i.env, command[1:]...); result.ExitCode != 0 {
			return errors.New(result.String())
		}
		return nil
	})
}

func simulate(t *testing.T, options sim.Options) (brokers string) {
	t.Helper()
	return strings.Join(simulateCluster(t, "", options).Addrs(), ",")
}

func simulateCluster(t *testing.T, id string, options sim.Options) *sim.Server {
	t.Helper()
	testtool.SkipShort(t)
	kafka, err := sim.Serve(sim.New(sim.Spec{ClusterID: id, Topics: sim.Topics(6)}), options)
	testtool.Must(t, err)
	t.Cleanup(func() { _ = kafka.Close() })
	return kafka
}
