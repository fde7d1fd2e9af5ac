package config

import (
	"bytes"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// A TopicPattern matches whole topic names, unless it has anchors of its own.
// Were "test" to match "latest-orders", it would hide an incident.
type TopicPattern struct{ compiled *regexp.Regexp }

// No topic's name has a comma or a space, so outside {m,n} they separate patterns.
var repeatOrSeparator = regexp.MustCompile(`\{\d+,\d*\}|\s*[,|]\s*|\s+`)

// UnmarshalText implements encoding.TextUnmarshaler.
func (p *TopicPattern) UnmarshalText(text []byte) error {
	// Docker and systemd leave a comment in the value, and each of its words would be a topic.
	if bytes.ContainsRune(text, '#') {
		return fmt.Errorf("takes a regular expression with no comment after it, not %q", text)
	}
	pattern := repeatOrSeparator.ReplaceAllStringFunc(string(text), func(match string) string {
		if match[0] == '{' {
			return match
		}
		return "|"
	})
	_, err := regexp.Compile(pattern)
	if err == nil {
		p.compiled, err = regexp.Compile(anchor(pattern))
	}
	if err != nil {
		return fmt.Errorf("takes a regular expression such as scratch-.*, not %q", text)
	}
	return nil
}

// anchor makes each alternative that has no anchor match a whole name.
func anchor(pattern string) string {
	if tree, err := syntax.Parse(pattern, syntax.Perl); err == nil && !hasAnchor(tree) {
		return "^(?:" + pattern + ")$"
	}
	var alternatives []string
	piece := ""
	for part := range strings.SplitSeq(pattern, "|") {
		piece += part
		tree, err := syntax.Parse(piece, syntax.Perl)
		if err != nil { // the bar was inside a group or a class
			piece += "|"
			continue
		}
		if !hasAnchor(tree) {
			piece = "^(?:" + piece + ")$"
		}
		alternatives, piece = append(alternatives, piece), ""
	}
	return strings.Join(alternatives, "|")
}

func hasAnchor(tree *syntax.Regexp) bool {
	return tree.Op == syntax.OpBeginText || tree.Op == syntax.OpEndText || slices.ContainsFunc(tree.Sub, hasAnchor)
}
