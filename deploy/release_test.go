//go:build release

package deploy_test

import (
	"crypto/sha256"
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

const dist = "../dist"

func releaseVersion(t *testing.T) string {
	t.Helper()
	return parseYAML[struct{ Version string }](t, testtool.ReadFile(t, dist+"/metadata.json")).Version
}

func artifact(t *testing.T, platform, extension string) (path string) {
	t.Helper()
	name := fmt.Sprintf("rollcall_%s_%s%s", releaseVersion(t), strings.Replace(platform, "/", "_", 1), extension)
	path = filepath.Join(dist, name)
	if line := fmt.Sprintf("%x  %s\n", sha256.Sum256([]byte(testtool.ReadFile(t, path))), name); !strings.Contains(testtool.ReadFile(t, dist+"/checksums.txt"), line) {
		t.Errorf("checksums.txt lacks %q", line)
	}
	return path
}

func TestReleaseArchives(t *testing.T) {
	for _, platform := range []string{"linux/amd64", "linux/arm64", "darwin/amd64", "darwin/arm64"} {
		dir := t.TempDir()
		run(t, "tar", "--extract", "--strip-components=1", "--file="+artifact(t, platform, ".tar.gz"), "--directory="+dir)
		info, err := buildinfo.ReadFile(filepath.Join(dir, "rollcall"))
		testtool.Must(t, err)
		if want := toolchain(t); info.GoVersion != want {
			t.Errorf("%s was built with %s, not %s", platform, info.GoVersion, want)
		}
		goos, goarch, _ := strings.Cut(platform, "/")
		for key, value := range map[string]string{"GOOS": goos, "GOARCH": goarch, "CGO_ENABLED": "0"} {
			if !slices.Contains(info.Settings, debug.BuildSetting{Key: key, Value: value}) {
				t.Errorf("%s was not built with %s=%s", platform, key, value)
			}
		}
		for _, shipped := range []string{"rules/rollcall.rules.yml", "rules/rollcall.tmpl", "rules/recipes/strimzi.yml", "dashboards/maintenance.json", "deploy/" + unitFile} {
			if testtool.ReadFile(t, filepath.Join(dir, shipped)) != testtool.ReadFile(t, "../"+shipped) {
				t.Errorf("%s has another %s", platform, shipped)
			}
		}
		run(t, "helm", "template", filepath.Join(dir, "deploy", chart), "--values="+valuesFile("everything"))
	}
}

// An installation runs its own binary, from the root directory.
type installation struct {
	binary string
	// user is empty for the test's own.
	user string
}

func (in installation) command(t *testing.T, settings rollcalltest.Settings, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(in.binary, args...)
	if in.user != "" {
		ids := []string{"--reuid=" + in.user, "--regid=" + in.user, "--clear-groups", "--no-new-privs", "--pdeathsig=keep", in.binary}
		cmd = exec.Command(testtool.Path(t, "setpriv"), append(ids, args...)...)
	}
	cmd.Dir, cmd.Env = "/", []string{"AWS_EC2_METADATA_DISABLED=true"}
	for name, value := range settings {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd
}

func (in installation) start(t *testing.T, settings rollcalltest.Settings, args ...string) *instance {
	t.Helper()
	settings["ROLLCALL_LISTEN"] = testtool.Addr(t)
	i := &instance{Process: testtool.NewProcess(t, in.binary, 20), env: settings}
	i.Start(t, in.command(t, settings, args...))
	return i
}

func (in installation) wantVersion(t *testing.T, part string) {
	t.Helper()
	if output, err := in.command(t, nil, "version").Output(); err != nil || !strings.Contains(string(output), part) {
		t.Errorf("%s version says %q (%v), without %q", in.binary, output, err, part)
	}
}

func (in installation) wantDemo(t *testing.T) {
	t.Helper()
	demo := in.start(t, rollcalltest.Settings{"ROLLCALL_CLUSTER_NAME": "demo"}, "demo")
	demo.awaitVerdict(t, "demo", "maintenance")
	demo.await(t, "/", "<html")
	demo.Stop(t)
}

func installDeb(t *testing.T) installation {
	t.Helper()
	if _, err := user.Lookup("rollcall"); err == nil || os.Getuid() != 0 {
		t.Fatal("this test installs and purges the package: run it as root, on a machine that has never had rollcall")
	}
	t.Cleanup(func() {
		run(t, "dpkg", "--purge", "rollcall")
		run(t, "userdel", "rollcall")
		for _, path := range []string{"/usr/bin/rollcall", "/etc/rollcall", "/usr/share/rollcall", "/var/lib/rollcall"} {
			if testtool.Exists(path) {
				t.Errorf("the purge left %s", path)
			}
		}
	})
	deb := artifact(t, "linux/"+runtime.GOARCH, ".deb")
	run(t, "dpkg", "--install", deb)

	const settings, edited = "/etc/rollcall/rollcall.env", "ROLLCALL_BROKERS=kafka-1\n"
	testtool.Must(t, os.WriteFile(settings, []byte(edited), 0o600))
	run(t, "dpkg", "--install", deb)
	if testtool.ReadFile(t, settings) != edited {
		t.Error("installing again lost the settings")
	}
	run(t, "systemd-analyze", "verify", "--man=no", "rollcall.service")
	run(t, "promtool", "check", "rules", "/usr/share/rollcall/rules/rollcall.rules.yml")
	run(t, "amtool", "check-config", "/usr/share/rollcall/rules/alertmanager.yml")

	// What systemd would do for User= and StateDirectory=.
	unit := assignments(t, unitFile, "")
	run(t, "install", "-d", "-o", unit["User"], "-g", unit["User"], "-m", unit["StateDirectoryMode"], "/var/lib/"+unit["StateDirectory"])
	return installation{binary: strings.Fields(unit["ExecStart"])[0], user: unit["User"]}
}

func goInstall(t *testing.T) installation {
	t.Helper()
	clone, bin := t.TempDir(), t.TempDir()
	run(t, "git", "clone", "--quiet", testtool.ModuleRoot(t), clone)
	t.Setenv("GOBIN", bin)
	runGo(t, clone, "install", "-buildvcs=auto", "./cmd/rollcall") // the default, whatever GOFLAGS says
	testtool.Must(t, os.RemoveAll(clone))
	return installation{binary: filepath.Join(bin, "rollcall")}
}

func TestReleaseInstalled(t *testing.T) {
	built, deb := goInstall(t), installDeb(t)
	deb.wantVersion(t, "rollcall v"+releaseVersion(t)+" ")
	built.wantVersion(t, "rollcall v")
	deb.wantDemo(t)
	built.wantDemo(t)

	p := newPKI(t)
	kafka := startLikeStrimzi(t, p)
	fromUnit := assignments(t, unitFile, "Environment=")
	fromUnit["ROLLCALL_BROKERS"] = kafka.Bootstrap()
	watchers := []struct {
		*instance
		cluster string
	}{
		{deb.start(t, fromUnit, "serve"), "kafka"},
		{built.start(t, rollcalltest.Settings{"ROLLCALL_BROKERS": kafka.Bootstrap(), "ROLLCALL_STATE_DIR": t.TempDir()}), "kafka"},
		{chartLaunch(t, "strimzi-tls", p.secrets()).start(t, kafka.BootstrapFor(tlsListener)), "kafka/my-cluster"},
		{chartLaunch(t, "strimzi-scram", p.secrets()).start(t, kafka.BootstrapFor(scramListener)), "kafka/my-cluster"},
	}
	for _, w := range watchers {
		w.awaitWatching(t, w.cluster)
		if doctor := rollcalltest.Run(t, w.env, "doctor"); doctor.ExitCode != 0 {
			t.Errorf("the doctor finds something missing: %v", doctor)
		}
	}
	kafka.Broker(2).Stop(t)
	for _, w := range watchers {
		w.awaitVerdict(t, w.cluster, "maintenance")
	}
	kafka.Broker(2).Start(t)
	for _, w := range watchers {
		w.awaitVerdict(t, w.cluster, "healthy")
	}
}
