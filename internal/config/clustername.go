package config

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ClusterName is fit for a label, a log line and a page.
type ClusterName string

const maxClusterName = 200

// UnmarshalText implements encoding.TextUnmarshaler.
func (n *ClusterName) UnmarshalText(text []byte) error {
	name := string(text)
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || len(name) > maxClusterName {
		return fmt.Errorf("takes one line of UTF-8 text, of at most %d bytes", maxClusterName)
	}
	*n = ClusterName(name)
	return nil
}

// A dot first would hide a file or climb out of its directory, and a dash would make it a flag.
var unfitForFile = regexp.MustCompile(`^[.-]|[^\pL\pM\pN_.-]`)

// FileName is one element of a path, of at most 200 bytes, that no other name has.
func (n ClusterName) FileName() string {
	escaped := unfitForFile.ReplaceAllStringFunc(string(n), func(unfit string) string {
		return "%" + strings.ReplaceAll(fmt.Sprintf("% X", unfit), " ", "%")
	})
	if len(escaped) <= maxClusterName {
		return escaped
	}
	digest := sha256.Sum256([]byte(n))
	suffix := fmt.Sprintf("~%x", digest[:16]) // no escaped name has a tilde
	return strings.ToValidUTF8(escaped[:maxClusterName-len(suffix)], "") + suffix
}

// Segment is one segment of a URL's path. Browsers resolve "." and ".." even
// when they are escaped, so those get a space first, which no name has.
func (n ClusterName) Segment() string {
	if n == "." || n == ".." {
		n = " " + n
	}
	return url.PathEscape(string(n))
}

// NameOfSegment undoes Segment.
func NameOfSegment(segment string) ClusterName {
	name, _ := url.PathUnescape(segment) // a bad escape names no cluster
	return ClusterName(strings.TrimPrefix(name, " "))
}
