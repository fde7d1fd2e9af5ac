package cloudwatch

import (
	"errors"
	"regexp"
	"strings"
)

// Settings are off without a namespace.
type Settings struct {
	Namespace Namespace `env:"ROLLCALL_CLOUDWATCH_NAMESPACE" help:"Turns on publishing to CloudWatch, under this namespace: Rollcall, say."`
}

// A Namespace is one that CloudWatch takes for custom metrics.
type Namespace string

var validNamespace = regexp.MustCompile(`^[\w./#-][\w./#: -]{0,254}$`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *Namespace) UnmarshalText(text []byte) error {
	switch {
	case !validNamespace.Match(text):
		return errors.New("takes up to 255 letters, digits, spaces and . - _ / # : with no colon first, such as Rollcall")
	case strings.HasPrefix(string(text), "AWS/"):
		return errors.New("takes a namespace of your own, such as Rollcall: those that begin with AWS/ are reserved")
	}
	*n = Namespace(text)
	return nil
}
