package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	systemConfig = "/etc/krb5.conf"
	// maxConfigFiles ends a circle of includes.
	maxConfigFiles = 200
)

// A config is krb5.conf: the values of each relation, by a path such as
// "realms EXAMPLE.COM kdc". gokrb5's own reader follows no include, and
// refuses settings that distributions ship.
type config map[string][]string

// first is the value that counts, where a relation takes only one.
func (c config) first(path ...string) string { return cmp.Or(c.all(path...)...) }

func (c config) all(path ...string) []string { return c[strings.Join(path, " ")] }

func (c config) isOff(setting string) bool {
	return slices.Contains([]string{"false", "no", "n", "off", "0", "nil"}, strings.ToLower(c.first("libdefaults", setting)))
}

// realmOf is empty for a host that [domain_realm] does not cover.
func (c config) realmOf(host string) string {
	for name := host; name != ""; {
		if realm := c.first("domain_realm", name); realm != "" {
			return realm
		}
		if name[0] == '.' {
			name = name[1:]
		} else if dot := strings.IndexByte(name, '.'); dot >= 0 {
			name = name[dot:]
		} else {
			break
		}
	}
	return ""
}

// kdcs leaves out proxies, which speak HTTPS.
func (c config) kdcs(realm string) []string {
	var addresses []string
	for _, list := range c.all("realms", realm, "kdc") {
		for _, kdc := range strings.FieldsFunc(list, func(r rune) bool { return r == ' ' || r == '\t' || r == ',' }) {
			if kdc[0] == '#' || kdc[0] == ';' {
				break
			}
			if kdc = strings.TrimPrefix(strings.TrimPrefix(kdc, "tcp/"), "udp/"); strings.Contains(kdc, "/") {
				continue
			}
			if _, _, err := net.SplitHostPort(kdc); err != nil {
				kdc = net.JoinHostPort(strings.Trim(kdc, "[]"), "88")
			}
			addresses = append(addresses, kdc)
		}
	}
	return addresses
}

// A configReader follows include and includedir.
type configReader struct {
	read   func(path string) ([]byte, error)
	config config
	files  int
}

// readConfig takes a list, as KRB5_CONFIG does, of which one file must exist.
// The system's may be missing, since DNS can name the KDCs.
func readConfig(list string, read func(string) ([]byte, error)) (config, error) {
	r := configReader{read: read, config: config{}}
	for _, path := range filepath.SplitList(cmp.Or(list, systemConfig)) {
		if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err := r.include(path); err != nil {
			return nil, err
		}
	}
	if r.files == 0 && list != "" {
		return nil, fmt.Errorf("there is no krb5.conf at %q", list)
	}
	return r.config, nil
}

var (
	includeLine = regexp.MustCompile(`^(include|includedir)\s+([^=\s].*)$`)
	// includedName leaves out what editors and package managers leave behind.
	includedName = regexp.MustCompile(`^(?:[\w-]+|[^.].*\.conf)$`)
)

func (r *configReader) include(path string) error {
	if r.files++; r.files > maxConfigFiles {
		return fmt.Errorf("krb5.conf includes more than %d files, or itself, at %q", maxConfigFiles, path)
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return r.includeDir(path)
	} else if errors.Is(err, fs.ErrNotExist) || err == nil && info.Size() == 0 {
		return nil // a krb5.conf that is mounted into a container comes without what it includes
	}
	text, err := r.read(path)
	if err != nil {
		return fmt.Errorf("cannot read the Kerberos configuration %q: %w", path, err)
	}
	var at []string // the section, and the braces that are open
	var pending string
	for line := range strings.Lines(strings.TrimPrefix(string(text), "\ufeff")) {
		line = strings.TrimSpace(line)
		name, value, isRelation := strings.Cut(line, "=")
		name, value = strings.TrimRight(name, " \t*"), strings.Trim(value, " \t\"'")
		switch included := includeLine.FindStringSubmatch(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case included != nil:
			if err := r.include(included[2]); err != nil {
				return err
			}
		case line[0] == '[':
			section, _, _ := strings.Cut(line[1:], "]")
			at = []string{strings.ToLower(strings.TrimSpace(section))}
		case line[0] == '}' && len(at) > 1:
			at = at[:len(at)-1]
		case line[0] == '{':
			at = append(at, pending)
		case isRelation && strings.HasPrefix(value, "{"):
			at = append(at, name)
		case isRelation && value == "":
			pending = name
		case isRelation:
			key := strings.Join(append(slices.Clip(at), name), " ")
			r.config[key] = append(r.config[key], value)
		}
	}
	return nil
}

func (r *configReader) includeDir(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return fmt.Errorf("cannot read the Kerberos configuration: %w", err)
	}
	for _, entry := range entries {
		if entry.IsDir() || !includedName.MatchString(entry.Name()) {
			continue
		}
		if err := r.include(filepath.Join(dir, entry.Name())); err != nil {
			return err
		}
	}
	return nil
}
