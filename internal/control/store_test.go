package control_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rollcall/internal/control"
	"rollcall/internal/state/store"
	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/monitortest"
	"rollcall/internal/testkit/testtool"
)

// fixture was written on the fake clock, which begins at the same time in every test.
const fixture = "testdata/declarations_v1.json"

func dirWith(t *testing.T, content string) (dir, path string) {
	dir = t.TempDir()
	path = filepath.Join(dir, "declarations.json")
	testtool.Must(t, os.WriteFile(path, []byte(content), 0o600))
	return dir, path
}

func TestFileIsWrittenBeforeTheAnswer(t *testing.T) {
	onCluster(t, "prod-id", func(t *testing.T, c *monitortest.Cluster) {
		dir := t.TempDir()
		d := start(t, c, withToken(dir))
		d.do("POST maintenance", diskSwap)
		d.do("POST maintenance", `{"rack": "az-c", "for_seconds": 30, "reason": "power work"}`)
		if answer := d.do("POST suppress-off", `{"for_seconds": 3600, "reason": "in doubt"}`); !answer.Saved || answer.Warnings != nil {
			t.Errorf("%+v", answer)
		}
		if written := testtool.ReadFile(t, filepath.Join(dir, "declarations.json")); !strings.Contains(written, "in doubt") {
			t.Error(written)
		}
		d.do("DELETE suppress-off", "")
		d.stop()
		time.Sleep(time.Minute)
		start(t, c, withToken(dir)).wantInForce("broker 2")
	})
}

func TestVersion1IsInForceFromTheFirstRound(t *testing.T) {
	for name, tc := range map[string]struct {
		clusterID, token string
		want             []string
	}{
		"its cluster":     {"prod-id", token, []string{"broker 2", "rack az-c", "suppression off"}},
		"another cluster": {"other-id", token, []string{"suppression off"}},
		"no token":        {"prod-id", "", nil},
	} {
		t.Run(name, func(t *testing.T) {
			onCluster(t, tc.clusterID, func(t *testing.T, c *monitortest.Cluster) {
				dir, _ := dirWith(t, testtool.ReadFile(t, fixture))
				start(t, c, control.Options{Settings: control.Settings{Token: tc.token}, Dir: dir}).wantInForce(tc.want...)
			})
		})
	}
}

func TestUnusableFileIsLeftAlone(t *testing.T) {
	v1 := testtool.ReadFile(t, fixture)
	for cause, content := range map[string]string{
		"damaged":      v1[:len(v1)/2],
		"version 2":    strings.Replace(v1, `"version": 1`, `"version": 2`, 1),
		"unknown kind": strings.Replace(v1, `"suppress_off"`, `"holiday"`, 1),
	} {
		t.Run(cause, func(t *testing.T) {
			onCluster(t, "prod-id", func(t *testing.T, c *monitortest.Cluster) {
				dir, path := dirWith(t, content)
				d := start(t, c, withToken(dir))
				if problems := d.Problems(); len(problems) != 1 || problems[0].Kind != store.UnusableFile {
					t.Errorf("%v", problems)
				}
				d.wantUnsaved(d.do("POST maintenance", diskSwap), cause)
				if d.wantInForce("broker 2"); testtool.ReadFile(t, path) != content {
					t.Error("the file was replaced")
				}
				testtool.Must(t, os.Remove(path))
				time.Sleep(6 * time.Second)
				if !strings.Contains(testtool.ReadFile(t, path), "disk swap") || d.Problems() != nil {
					t.Errorf("saving did not resume: %v", d.Problems())
				}
			})
		})
	}
}

func TestAnswerSaysWhatWillNotSurvive(t *testing.T) {
	onCluster(t, "", func(t *testing.T, c *monitortest.Cluster) {
		dir := t.TempDir()
		start(t, c, withToken(dir))
		for cause, dir := range map[string]string{"without a state directory": "", "not a directory": certtest.File(t, "") + "/state", "another rollcall": dir} {
			d := start(t, c, withToken(dir))
			d.wantUnsaved(d.do("POST maintenance", diskSwap), cause)
			d.wantInForce("broker 2")
		}
		if testtool.Exists(filepath.Join(dir, "declarations.json")) {
			t.Error("a daemon wrote under another's lock")
		}
	})
}

func TestHungDiskDelaysNoEffect(t *testing.T) {
	onCluster(t, "", func(t *testing.T, c *monitortest.Cluster) {
		dir, release := t.TempDir(), make(chan struct{})
		d := start(t, c, withToken(dir), func(s *control.Store) { s.HoldSaves(release) })
		within(t, 3*time.Second, func() { d.wantUnsaved(d.do("POST suppress-off", `{"for_seconds": 600}`), "has not answered") })
		within(t, 3*time.Second, func() { d.wantUnsaved(d.do("POST maintenance", diskSwap), "has not answered") })
		d.wantInForce("suppression off", "broker 2")
		close(release)
		d.stop()
		start(t, c, withToken(dir)).wantInForce("suppression off", "broker 2")
	})
}

func TestMemoryOutlastsAChangeOfSettings(t *testing.T) {
	onCluster(t, "prod-id", func(t *testing.T, c *monitortest.Cluster) {
		dir, _ := dirWith(t, testtool.ReadFile(t, fixture))
		d := start(t, c, withToken(dir))
		replace := func(o control.Options) {
			d.stop()
			o.Memory = d.Memory()
			d = start(t, c, o)
		}
		replace(control.Options{})
		d.wantInForce()
		replace(withToken(""))
		d.do("DELETE maintenance?broker=2", "")
		replace(withToken(dir))
		d.wantInForce("rack az-c", "suppression off")
		elsewhere := t.TempDir()
		replace(withToken(elsewhere))
		d.stop()
		for _, dir := range []string{dir, elsewhere} {
			start(t, c, withToken(dir)).wantInForce("rack az-c", "suppression off")
		}
	})
}
