package config_test

import (
	"maps"
	"strings"
	"testing"

	"rollcall/internal/config"
)

func TestLabelsAsPeopleTypeThem(t *testing.T) {
	want := config.Labels{"team": "pay ments", "env": "prod"}
	for _, text := range []string{
		"team=pay ments,env=prod", " team = pay ments , env=prod, ", `"team=pay ments,env=prod"`, `{team="pay ments", env="prod"}`,
		`team="pay ments",env='prod'`, "team=pay ments\r\nenv=prod\r\n",
	} {
		if cfg, err := config.Load(map[string]string{"ROLLCALL_LABELS": text}); err != nil || !maps.Equal(cfg.Labels, want) {
			t.Errorf("%q: %v, %v", text, cfg.Labels, err)
		}
	}
}

func TestBadLabelsAreRefused(t *testing.T) {
	for text, want := range map[string]string{
		"payments": "NAME=VALUE", "team=a env=b": "NAME=VALUE", "team=": "NAME=VALUE", "my-team=a": "not a label name", "__name__=a": "not a label name",
		"severity=low": "meaning of its own", "pod=a": "meaning of its own", "a=1,a=2": "twice", "a=\x1b": "one line", "a=" + strings.Repeat("x", 201): "200 bytes",
	} {
		if _, err := config.Load(map[string]string{"ROLLCALL_LABELS": text}); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "ROLLCALL_LABELS") {
			t.Errorf("%q: got %v, want an error about %s", text, err, want)
		}
	}
}
