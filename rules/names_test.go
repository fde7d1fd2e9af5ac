package rules_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rollcall/internal/metrics"
	"rollcall/internal/testkit/testtool"
	"rollcall/internal/wiring"
)

// seriesName matches a metric of ours, or a recording rule named after one. A `*` ends a prefix.
var seriesName = regexp.MustCompile(`\b([a-z_]+:)?rollcall_[a-z][a-z0-9_]*(\*|:[a-z_]+|\.[a-z]+)?`)

// unknownNames gives the names in a text that are not known.
func unknownNames(text string, known []string) (unknown []string) {
	for _, name := range seriesName.FindAllString(text, -1) {
		prefix, isPrefix := strings.CutSuffix(name, "*")
		isFile := strings.Contains(name, ".") || strings.HasPrefix(name, "rollcall_linux_") || strings.HasPrefix(name, "rollcall_darwin_")
		if !isFile && !slices.ContainsFunc(known, func(k string) bool { return k == name || isPrefix && strings.HasPrefix(k, prefix) }) {
			unknown = append(unknown, name)
		}
	}
	return unknown
}

func TestUnknownNamesAreFound(t *testing.T) {
	text := "`rollcall_up`, rollcall_upp{a}, rollcall_u*, rollcall_x*, job:rollcall_up:sum, rollcall_amd64.deb, ROLLCALL_TLS and rollcall_down."
	want := []string{"rollcall_upp", "rollcall_x*", "job:rollcall_up:sum", "rollcall_down"}
	if got := unknownNames(text, []string{"rollcall_up"}); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestRulesDashboardsAndDocsNameOnlyMetricsThatExist(t *testing.T) {
	known := metrics.Names()
	for _, r := range shippedRules(t) {
		known = append(known, r.Record)
	}
	for _, kind := range wiring.Kinds() {
		known = append(known, string(kind)) // some of these label values look like metrics
	}
	root := testtool.ModuleRoot(t)
	testtool.Must(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || !namesMetrics(path) {
			return err
		}
		for _, name := range unknownNames(testtool.ReadFile(t, filepath.Join(root, path)), known) {
			t.Errorf("%s names %s, which the daemon does not export and no rule records", path, name)
		}
		return nil
	}))
}

func namesMetrics(path string) bool {
	if strings.HasSuffix(path, "released.rules.yml") {
		return false
	}
	dir, _, _ := strings.Cut(path, "/")
	extension := filepath.Ext(path)
	return extension == ".md" ||
		slices.Contains([]string{"rules", "dashboards", "deploy"}, dir) && slices.Contains([]string{".yml", ".yaml", ".json"}, extension)
}
