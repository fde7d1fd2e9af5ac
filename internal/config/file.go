package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"rollcall/internal/config/spelling"
)

// The limits of a clusters file.
const (
	MaxClusters = 1000
	maxFileSize = 4 << 20
	// maxNodes bounds what a few lines of aliases can be made to stand for.
	maxNodes = 1_000_000
)

// A Cluster is one cluster of a fleet, with its settings.
type Cluster struct {
	Config
	// Environ is the environment in which a daemon would watch this cluster alone.
	// Two clusters with the same have the same Config. It holds secrets.
	Environ map[string]string
}

// Name is the cluster's kafka_cluster label.
func (c Cluster) Name() string { return string(c.ClusterName) }

// A File is the content of ROLLCALL_CLUSTERS_FILE.
type File struct {
	// Clusters are in the file's order. There is at least one, unless there are Searches.
	Clusters []Cluster
	// Searches have yet to be run: With adds what they find.
	Searches []Search
	// Warnings name what is accepted, and may not do what was meant.
	Warnings []string

	defaults layer
}

// ReadFile reads and parses a clusters file.
func ReadFile(path string, environ map[string]string) (*File, error) {
	content, _, err := ReadContent(path)
	if err != nil {
		return nil, err
	}
	return ParseFile(path, content, environ)
}

// ReadContent reads a clusters file, within the limit on its size.
func ReadContent(path string) ([]byte, fs.FileInfo, error) {
	var content []byte
	info, err := os.Stat(path)
	switch {
	case strings.Contains(path, "\n"):
		return nil, nil, errors.New("ROLLCALL_CLUSTERS_FILE takes the path of a file, not its content")
	case err != nil:
	case !info.Mode().IsRegular(): // a pipe could not be read again, and might block
		err = errors.New("it is not a regular file")
	case info.Size() > maxFileSize:
		err = fmt.Errorf("it is larger than %d MiB", maxFileSize>>20)
	default:
		content, err = os.ReadFile(path)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	if err != nil {
		return nil, nil, fmt.Errorf("ROLLCALL_CLUSTERS_FILE: cannot read %q: %w", path, err)
	}
	return content, info, nil
}

// ParseFile lays each cluster over the file's defaults, and those over the environment.
// It opens none of the files that they name. Its error is one line, with the line
// and the key at fault, and never a secret.
func ParseFile(path string, content []byte, environ map[string]string) (*File, error) {
	if _, err := Load(environ); err != nil { // so that the file is not blamed for it
		return nil, err
	}
	p := &parser{dir: filepath.Dir(path), home: environ["HOME"], settings: settingsByKey()}
	f, err := p.file(content, environ)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return f, nil
}

// Defaults are the variables that a cluster starts from. They hold secrets.
func (f *File) Defaults() map[string]string { return f.defaults.values }

// Find returns the cluster of a name. A file of one cluster needs none.
func (f *File) Find(name string) (Cluster, error) {
	var names []string
	for _, c := range f.Clusters {
		if c.Name() == name || name == "" && len(f.Clusters) == 1 {
			return c, nil
		}
		names = append(names, c.Name())
	}
	if names == nil {
		return Cluster{}, errors.New("ROLLCALL_CLUSTERS_FILE lists no cluster, and discover has found none")
	}
	if name == "" {
		return Cluster{}, fmt.Errorf("ROLLCALL_CLUSTERS_FILE has %d clusters (%s): choose one with --cluster NAME", len(names), some(names))
	}
	if meant, ok := spelling.Nearest(strings.ToLower(name), names); ok {
		return Cluster{}, fmt.Errorf("ROLLCALL_CLUSTERS_FILE has no cluster %q: did you mean %s?", name, meant)
	}
	return Cluster{}, fmt.Errorf("ROLLCALL_CLUSTERS_FILE has no cluster %q: it has %s", name, some(names))
}

func some(names []string) string {
	const shown = 10
	if len(names) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
	}
	return strings.Join(names, ", ")
}

func (p *parser) file(content []byte, environ map[string]string) (*File, error) {
	root, err := document(content)
	if err != nil {
		return nil, err
	}
	if root.Kind != yaml.MappingNode {
		return nil, faultAt(root, "the file takes the keys defaults and clusters, with the list of clusters under the second")
	}
	sections, err := p.pairs(root, 0)
	if err != nil {
		return nil, err
	}
	f := &File{}
	f.defaults, f.Warnings = inherited(environ)
	var entries []pair
	var discover pair
	for _, s := range sections {
		switch key := s.key.Value; {
		case key == "defaults":
			var own layer
			own, err = p.layer(s, true)
			f.Warnings = append(f.Warnings, f.defaults.blanked(own)...)
			f.defaults = f.defaults.under(own)
		case key == "clusters":
			entries, err = p.entries(s)
		case key == "discover":
			discover = s
		case strings.HasPrefix(key, "x-"): // a place for anchors, as in a Compose file
		default:
			err = p.unknownSection(s)
		}
		if err != nil {
			return nil, err
		}
	}
	if f.Searches, err = p.searches(discover, f.defaults); err != nil {
		return nil, err
	}
	if len(entries) == 0 && len(f.Searches) == 0 {
		return nil, errNoClusters
	}
	f.Clusters, err = p.clusters(entries, f)
	return f, err
}

var errNoClusters = errors.New("clusters: the file lists none")

// anchorName is how YAML's errors show a password that begins with * and lacks its quotes.
var anchorName = regexp.MustCompile(`unknown anchor '(.*)' referenced`)

func document(content []byte) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(content)); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, errNoClusters
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, syntaxError(err, content)
		case isNull(next.Content[0]):
		case root != nil:
			return nil, faultAt(&next, "a second YAML document begins: list every cluster in the first")
		default:
			root = next.Content[0]
		}
	}
}

func syntaxError(err error, content []byte) error {
	if alias := anchorName.FindStringSubmatch(err.Error()); alias != nil {
		return fmt.Errorf("line %d: no anchor has this alias's name: a value that begins with * needs quotes", lineAt(content, bytes.Index(content, []byte("*"+alias[1]))))
	}
	problem := strings.TrimPrefix(err.Error(), "yaml: ")
	// The library names no line for the first, or for a byte that is not text.
	if !strings.HasPrefix(problem, "line ") {
		problem = fmt.Sprintf("line %d: %s", lineAt(content, bytes.IndexFunc(content, isNotText)), problem)
	}
	if at := falseSpace.FindIndex(content); at != nil {
		return fmt.Errorf("%s (it is not valid YAML: line %d has a tab or a no-break space where a space belongs)", problem, lineAt(content, at[0]))
	}
	return fmt.Errorf("%s (it is not valid YAML)", problem)
}

var falseSpace = regexp.MustCompile(`(?m)^ *\t|^[ -]*(\w+:)?\x{A0}`)

func isNotText(r rune) bool {
	return r == utf8.RuneError || unicode.IsControl(r) && !unicode.IsSpace(r)
}

func lineAt(content []byte, offset int) int {
	return bytes.Count(content[:max(offset, 0)], []byte("\n")) + 1
}

// entries takes a list of clusters, in which they have no key, or a map of them by name.
func (p *parser) entries(section pair) (entries []pair, err error) {
	switch list := section.value; {
	case list.Kind == yaml.SequenceNode:
		for _, item := range list.Content {
			entries = append(entries, pair{&yaml.Node{Line: item.Line}, resolve(item)})
		}
	case list.Kind == yaml.MappingNode:
		entries, err = p.pairs(list, 0)
	case !isNull(list):
		err = section.fault("takes a list, as in: - name: orders")
	}
	if len(entries) > MaxClusters {
		return nil, faultAt(entries[MaxClusters].key, "clusters: takes at most 1,000 clusters, and there are %d", len(entries))
	}
	return entries, err
}

func (p *parser) clusters(entries []pair, f *File) ([]Cluster, error) {
	clusters := make([]Cluster, len(entries))
	// Names that differ by case alone would share a directory on some file systems.
	lines := map[string]int{}
	for i, entry := range entries {
		own, err := p.entry(entry)
		if err != nil {
			return nil, err
		}
		f.Warnings = append(f.Warnings, f.defaults.blanked(own)...)
		settings, unpaged := f.defaults.forCluster(own)
		if unpaged {
			f.Warnings = append(f.Warnings, fmt.Sprintf("line %d: this cluster has no pagerduty_key, so it pages nobody at pagerduty_url: write pagerduty_key: null if that is meant", entry.key.Line))
		}
		if clusters[i], err = settings.cluster(); err != nil {
			bad, _ := errors.AsType[settingError](err)
			return nil, fmt.Errorf("line %d: %w", cmp.Or(bad.line, entry.key.Line), err)
		}
		name := strings.ToLower(clusters[i].Name())
		if first, taken := lines[name]; taken {
			return nil, faultAt(entry.key, "name: %s is taken by the cluster at line %d", clusters[i].Name(), first)
		}
		lines[name] = entry.key.Line
	}
	return clusters, nil
}

func (p *parser) entry(entry pair) (layer, error) {
	if entry.value.Kind != yaml.MappingNode {
		return layer{}, faultAt(entry.key, "clusters: takes a list of maps, as in: - name: orders")
	}
	own, err := p.layer(entry, false)
	if err == nil && entry.key.Value != "" && own.values[nameVariable] == "" {
		own.values[nameVariable] = entry.key.Value
	}
	return own, err
}

func (p *parser) unknownSection(s pair) error {
	if setting, ok := p.settings[s.key.Value]; ok && setting.Process {
		return s.fault(wholeProcess, setting.Name)
	} else if ok {
		return s.fault("belongs under defaults, or in a cluster")
	}
	return s.unknown([]string{"defaults", "clusters", "discover"}, "there are defaults, clusters and discover")
}

// A pair is a key with its value, in which any alias is resolved.
type pair struct{ key, value *yaml.Node }

func faultAt(n *yaml.Node, format string, args ...any) error {
	return fmt.Errorf("line %d: %w", n.Line, fmt.Errorf(format, args...))
}

var word = regexp.MustCompile(`^[\w./-]{1,64}$`)

// fault leaves out a key that may be the rest of a password, as in {sasl_password: a,b}.
func (p pair) fault(format string, args ...any) error {
	if !word.MatchString(p.key.Value) {
		return faultAt(p.key, "a key "+format, args...)
	}
	return faultAt(p.key, p.key.Value+": "+format, args...)
}

func (p pair) unknown(known []string, hint string) error {
	typed := strings.NewReplacer("-", "_", ".", "_").Replace(strings.ToLower(p.key.Value))
	typed = strings.TrimPrefix(typed, strings.ToLower(prefix))
	meant, ok := nearMiss(typed, known)
	if other := otherNames[typed]; slices.Contains(known, other) {
		meant, ok = other, true
	}
	switch {
	case ok && word.MatchString(typed):
		return p.fault("is not a key: did you mean %s?", meant)
	case isBlank(p.value):
		return faultAt(p.key, "there is a key that is not known, and has no value: %s", hint)
	}
	return p.fault("is not known: %s", hint)
}

// otherNames are what people call a key whose name they do not recall.
var otherNames = map[string]string{
	"cluster_name": "name", "bootstrap": "brokers", "bootstrap_servers": "brokers", "username": "sasl_username", "password": "sasl_password",
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }

// isBlank is a null that is not spelt out.
func isBlank(n *yaml.Node) bool { return isNull(n) && n.Value == "" }

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}
