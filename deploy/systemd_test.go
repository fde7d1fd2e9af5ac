package deploy_test

import (
	"maps"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"rollcall/internal/config"
	"rollcall/internal/sim"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

const (
	unitFile = "systemd/rollcall.service"
	envFile  = "systemd/rollcall.env"
)

// assignments reads the lines of a file that have the form NAME=VALUE after the prefix.
func assignments(t *testing.T, path, prefix string) map[string]string {
	t.Helper()
	values := map[string]string{}
	for _, match := range regexp.MustCompile(`(?m)^`+prefix+`(\w+)=(.*)$`).FindAllStringSubmatch(testtool.ReadFile(t, path), -1) {
		values[match[1]] = match[2]
	}
	return values
}

func TestSystemdAcceptsTheUnit(t *testing.T) {
	t.Parallel()
	if runtime.GOOS != "linux" {
		t.Skip("only Linux has systemd")
	}
	unit := tempFile(t, "rollcall.service", strings.ReplaceAll(testtool.ReadFile(t, unitFile), "/usr/bin/rollcall", rollcalltest.Binary(t)))
	// A misspelt directive is only a warning.
	if _, stderr, err := try(t, "systemd-analyze", "verify", "--man=no", unit); err != nil || strings.Contains(stderr, "rollcall") {
		t.Errorf("systemd-analyze verify: %v\n%s", err, stderr)
	}
	run(t, "systemd-analyze", "security", "--offline=true", "--threshold=20", unit)
}

func TestEveryExampleInTheEnvironmentFileIsValid(t *testing.T) {
	examples := assignments(t, envFile, "#")
	launch{env: examples}.settings(t)
	for _, s := range config.Settings() {
		if example, given := examples[s.Name]; given && s.Default != "" && example != s.Default {
			t.Errorf("%s is shown as %s, but its default is %s", s.Name, example, s.Default)
		}
	}
}

// unitLaunch has the unit's own settings, and those of its environment file.
func unitLaunch(t *testing.T, settings rollcalltest.Settings) launch {
	t.Helper()
	unit := assignments(t, unitFile, "")
	command := strings.Fields(unit["ExecStart"])
	maps.Copy(settings, assignments(t, unitFile, "Environment="))
	return launch{args: command[1:], env: settings, mounts: map[string]files{"/var/lib/" + unit["StateDirectory"]: nil}}
}

// reload runs the unit's ExecReload.
func (i *instance) reload(t *testing.T) {
	t.Helper()
	run(t, "sh", "-c", strings.ReplaceAll(assignments(t, unitFile, "")["ExecReload"], "$MAINPID", strconv.Itoa(i.PID())))
}

func TestUnitStartsADaemonThatOutlivesAReload(t *testing.T) {
	t.Parallel()
	i := unitLaunch(t, rollcalltest.Settings{"ROLLCALL_BROKERS": assignments(t, envFile, "#")["ROLLCALL_BROKERS"]}).start(t, simulate(t, sim.Options{}))
	i.awaitWatching(t, "kafka")
	i.reload(t)
	i.awaitWatching(t, "kafka") // and it must still exit 0 on SIGTERM
}

// A file that ends within a line is taken only when SIGHUP says so, which shows that the signal did it.
func TestUnitReloadsTheClustersFile(t *testing.T) {
	t.Parallel()
	dir, name := filepath.Split(assignments(t, envFile, "#")["ROLLCALL_CLUSTERS_FILE"])
	content := "clusters:\n  - brokers: " + simulate(t, sim.Options{}) + "\n    name: orders"
	l := unitLaunch(t, rollcalltest.Settings{"ROLLCALL_CLUSTERS_FILE": dir + name})
	l.mounts[dir] = files{name: content + "-old\n"}
	i := l.start(t, "")
	i.awaitVerdict(t, "orders-old", "healthy")
	i.mount(t, dir, files{name: content})
	i.await(t, "/api/v1/clusters", "file_error")
	i.reload(t)
	i.awaitVerdict(t, "orders", "healthy")
}
