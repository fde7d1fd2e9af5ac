package control

import (
	"cmp"
	"errors"
	"net"
	"net/url"
	"regexp"
	"strings"

	"rollcall/internal/config"
)

const defaultPort = "19308"

// ownPage matches what follows the prefix in an address that was copied from a browser or a scrape configuration.
var ownPage = regexp.MustCompile(`/(metrics|healthz|api/v1(/[^/]+){0,2}|events/[^/]+)$`)

var clusterPrefix = regexp.MustCompile(`/clusters/([^/]+)$`)

// An address is a daemon's, and with a fleet daemon one cluster's there.
type address struct {
	// root may hold a password.
	root    url.URL
	cluster string
}

// parseAddress takes a URL as people type it. Its errors do not quote it.
func parseAddress(text, cluster string) (address, error) {
	bare := !strings.Contains(text, "://")
	if bare {
		text = "http://" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil, u.Host == "", strings.Contains(u.Path+u.RawQuery+u.Fragment, "@"):
		return address{}, errors.New("is not like http://HOST:PORT/PREFIX (in a password, write / # ? , and % as %2F %23 %3F %2C and %25)")
	case u.Scheme != "http" && u.Scheme != "https":
		return address{}, errors.New("must begin with http:// or https://")
	case bare:
		u.Host = net.JoinHostPort(cmp.Or(u.Hostname(), "localhost"), cmp.Or(u.Port(), defaultPort))
	}
	path := strings.TrimRight(u.EscapedPath(), "/")
	// A cluster may be called "metrics".
	if !clusterPrefix.MatchString(path) {
		path = ownPage.ReplaceAllString(path, "")
	}
	if match := clusterPrefix.FindStringSubmatch(path); match != nil {
		named := string(config.NameOfSegment(match[1]))
		if cluster != "" && cluster != named {
			return address{}, errors.New("names another cluster than --cluster does")
		}
		cluster, path = named, strings.TrimSuffix(path, match[0])
	}
	root := url.URL{Scheme: u.Scheme, User: u.User, Host: strings.ToLower(u.Host), RawPath: path}
	root.Path, _ = url.PathUnescape(path) // likewise
	return address{root, cluster}, nil
}

// String is fit to print, and a path may follow it.
func (a address) String() string {
	a.root.User = nil
	if a.cluster == "" {
		return a.root.String()
	}
	return a.root.String() + "/clusters/" + config.ClusterName(a.cluster).Segment()
}
