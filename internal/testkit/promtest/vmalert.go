package promtest

import (
	"os/exec"
	"path/filepath"
	"testing"

	"rollcall/internal/testkit/testtool"
)

// StartVMAlert runs VictoriaMetrics to scrape the jobs, and vmalert on the rules. Each has only the flags that name the other.
func StartVMAlert(t testing.TB, options Options) {
	t.Helper()
	testtool.SkipShort(t)
	scrapes := Config{Global: map[string]string{"scrape_interval": options.config().Global["scrape_interval"]}, Jobs: options.Jobs}
	storage, ruler := newServer(t, "VictoriaMetrics", "victoria-metrics"), newServer(t, "vmalert", "vmalert")
	storage.start(t, exec.Command(testtool.Path(t, storage.Program),
		"-httpListenAddr="+storage.Addr, "-storageDataPath="+storage.dataDir(),
		"-promscrape.config="+writeYAML(t, filepath.Join(t.TempDir(), "scrape.yml"), scrapes)))
	args := []string{"-httpListenAddr=" + ruler.Addr, "-notifier.url=http://" + options.Alertmanager.Addr}
	for _, role := range []string{"datasource", "remoteWrite", "remoteRead"} {
		args = append(args, "-"+role+".url=http://"+storage.Addr)
	}
	for _, file := range options.RuleFiles {
		args = append(args, "-rule="+file)
	}
	ruler.start(t, exec.Command(testtool.Path(t, ruler.Program), args...))
	t.Cleanup(func() {
		if line := ruler.logged("\terror\t"); line != "" {
			t.Errorf("vmalert logged: %s", line)
		}
	})
}
