package notify

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"
	"unicode"

	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"rollcall/internal/connect/security"
)

// Settings name the receivers. Each is off until it has its key or URL.
type Settings struct {
	PagerDutyKey     security.Secret `env:"ROLLCALL_PAGERDUTY_KEY" help:"An Events API v2 integration key. Turns on pages to PagerDuty."`
	PagerDutyKeyFile string          `env:"ROLLCALL_PAGERDUTY_KEY_FILE" help:"A file that holds that key."`
	PagerDutyURL     security.Secret `env:"ROLLCALL_PAGERDUTY_URL" help:"The Events API, if not the US region's: https://events.eu.pagerduty.com, say."`

	SlackURL     security.Secret `env:"ROLLCALL_SLACK_URL" help:"A Slack incoming webhook, for rolls, tickets and pages."`
	SlackURLFile string          `env:"ROLLCALL_SLACK_URL_FILE" help:"A file that holds that URL."`

	WebhookURL     security.Secret `env:"ROLLCALL_WEBHOOK_URL" help:"Where to post tickets and pages in Alertmanager's webhook format."`
	WebhookURLFile string          `env:"ROLLCALL_WEBHOOK_URL_FILE" help:"A file that holds that URL."`

	HeartbeatURL      security.Secret `env:"ROLLCALL_HEARTBEAT_URL" help:"A dead man's switch, to ping while rollcall runs and sees the cluster."`
	HeartbeatURLFile  string          `env:"ROLLCALL_HEARTBEAT_URL_FILE" help:"A file that holds that URL."`
	HeartbeatInterval time.Duration   `env:"ROLLCALL_HEARTBEAT_INTERVAL" min:"1s" max:"1h" help:"How often to ping it."`

	RunbooksURL string `env:"ROLLCALL_RUNBOOKS_URL" help:"Where your team can read rollcall's docs/runbooks directory, for notifications to link to."`
}

// DefaultSettings have every receiver off.
func DefaultSettings() Settings { return Settings{HeartbeatInterval: 30 * time.Second} }

const maxSecretBytes = 8 << 10

// A secret is a key or a URL, given in place or as a file.
type secret struct {
	setting, path string
	check         func(string) error
	lastGood      atomic.Pointer[string]
}

// openSecret returns nil if the setting is given in neither way.
func openSecret(setting string, value security.Secret, path string, check func(string) error) (*secret, error) {
	s := &secret{setting: setting, path: path, check: check}
	switch {
	case value == "" && path == "":
		return nil, nil
	case value != "" && path != "":
		return nil, fmt.Errorf("set %s or %[1]s_FILE, not both", setting)
	case path != "":
		s.setting += "_FILE"
		return s, s.reread()
	}
	return s, s.accept(string(value))
}

// value follows a file's rotation. A file that is gone or half written must not cost a page, so the last good value stands.
func (s *secret) value() string {
	if s.path != "" {
		_ = s.reread()
	}
	return *s.lastGood.Load()
}

func (s *secret) reread() error {
	text, err := readSecret(s.path)
	if err == nil {
		return s.accept(text)
	}
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if !filepath.IsAbs(s.path) { // it may be the secret itself, in the wrong variable
		return fmt.Errorf("%s: cannot read the file that it names: %w", s.setting, err)
	}
	return fmt.Errorf("%s: cannot read %q: %w", s.setting, s.path, err)
}

func (s *secret) accept(text string) error {
	if len(text) > maxSecretBytes {
		return fmt.Errorf("%s: takes at most %d KiB", s.setting, maxSecretBytes>>10)
	}
	if err := s.check(text); err != nil {
		return fmt.Errorf("%s: %w", s.setting, err)
	}
	s.lastGood.Store(&text)
	return nil
}

func readSecret(path string) (string, error) {
	switch info, err := os.Stat(path); {
	case err != nil:
		return "", err
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > maxSecretBytes:
		return "", fmt.Errorf("it is larger than %d KiB", maxSecretBytes>>10)
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, _ := transform.String(textunicode.BOMOverride(transform.Nop), string(content)) // it replaces what it cannot decode
	if text = strings.TrimSpace(text); text == "" {
		return "", errors.New("it is empty")
	}
	return text, nil
}

// checkURL never quotes the text, as url.Parse's errors do.
func checkURL(text string) error {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || strings.ContainsFunc(text, unicode.IsSpace) {
		return errors.New("takes one URL that begins with https:// or http://")
	}
	return nil
}

// checkKey leaves the length to PagerDuty: other services speak its API with keys of their own.
// It refuses a placeholder, such as ${KEY}, that nothing has filled in.
func checkKey(text string) error {
	if strings.Contains(text, "://") || strings.ContainsAny(text, "${<") || strings.ContainsFunc(text, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return errors.New("takes an integration key alone, such as the 32 characters that PagerDuty shows for Events API v2")
	}
	return nil
}
