package config

import (
	"os"
	"strings"
	"testing"
)

func TestDocsListEverySettingWithItsDefaultAndRange(t *testing.T) {
	page, err := os.ReadFile("../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range Settings() {
		want := []string{"`" + s.Name + "`"}
		if s.Default != "" {
			want = append(want, "`"+s.Default+"`")
		}
		if s.min != "" {
			want = append(want, s.min+" to "+s.max)
		}
		if !hasRow(string(page), want) {
			t.Errorf("docs/settings.md has no row with %q", want)
		}
	}
}

func hasRow(page string, cells []string) bool {
	for line := range strings.Lines(page) {
		found := strings.HasPrefix(line, "|")
		for _, cell := range cells {
			found = found && strings.Contains(line, cell)
		}
		if found {
			return true
		}
	}
	return false
}
