package config

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"
	"github.com/rs/zerolog"
)

func parseBool(text string) (any, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "on", "enabled", "1":
		return true, nil
	case "false", "f", "no", "n", "off", "disabled", "0":
		return false, nil
	}
	return nil, fmt.Errorf("takes true or false, not %q", text)
}

func (s Setting) parseInt(text string) (any, error) {
	low, _ := strconv.Atoi(s.min)
	high, _ := strconv.Atoi(s.max)
	if n, err := strconv.Atoi(text); err == nil && low <= n && n <= high {
		return n, nil
	}
	return nil, fmt.Errorf("takes a whole number from %s to %s, not %q", s.min, s.max, text)
}

func (s Setting) parseDuration(text string) (any, error) {
	low, _ := ParseDuration(s.min)
	high, _ := ParseDuration(s.max)
	if d, err := ParseDuration(text); err == nil && low <= d && d <= high {
		return d, nil
	}
	return nil, fmt.Errorf("takes a duration with a unit, from %s to %s, such as %s, not %q", s.min, s.max, s.Default, text)
}

var (
	longUnit       = regexp.MustCompile(`(?:(s)ec(?:ond)?|(m)in(?:ute)?|(h)(?:ou)?r|(d)ay)s?`)
	spaceAtALetter = regexp.MustCompile(`\s*([a-z]+)\s*`)
)

// ParseDuration reads a length of time as Go or Prometheus write it, or in
// words: 1.5h, 1d, 1h 30m, 20 minutes. It refuses a bare number other than 0,
// which is milliseconds to Kafka and seconds to most other tools.
func ParseDuration(text string) (time.Duration, error) {
	compact := spaceAtALetter.ReplaceAllString(strings.ToLower(strings.Join(strings.Fields(text), " ")), "$1")
	compact = longUnit.ReplaceAllString(compact, "$1$2$3$4")
	if d, err := time.ParseDuration(compact); err == nil && d >= 0 {
		return d, nil
	}
	if d, err := model.ParseDuration(compact); err == nil {
		return time.Duration(d), nil
	}
	return 0, errors.New("takes a duration with a unit, such as 30s or 15m")
}

// LogLevel is the least level that is logged.
type LogLevel struct{ zerolog.Level }

// UnmarshalText implements encoding.TextUnmarshaler.
func (l *LogLevel) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "debug", "trace":
		l.Level = zerolog.DebugLevel
	case "info":
		l.Level = zerolog.InfoLevel
	case "warn", "warning":
		l.Level = zerolog.WarnLevel
	case "error":
		l.Level = zerolog.ErrorLevel
	default:
		return fmt.Errorf("takes debug, info, warn or error, not %q", text)
	}
	return nil
}
