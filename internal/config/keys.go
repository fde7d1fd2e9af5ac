package config

import (
	"errors"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	nameVariable   = "ROLLCALL_CLUSTER_NAME"
	labelsVariable = "ROLLCALL_LABELS"

	wholeProcess = "is the same for every cluster: set %s in the environment"
	// relativeMark joins the file's directory to a relative path, which can thus still be told.
	relativeMark = "/./"
)

// Key is the setting's name in a clusters file.
func (s Setting) Key() string {
	if s.Name == nameVariable {
		return "name"
	}
	return strings.ToLower(strings.TrimPrefix(s.Name, prefix))
}

func settingsByKey() map[string]Setting {
	settings := map[string]Setting{}
	for _, s := range Settings() {
		settings[s.Key()] = s
	}
	return settings
}

// A parser turns YAML into the text that a variable would hold, so that both are validated alike.
type parser struct {
	dir, home string
	settings  map[string]Setting
	nodes     int
}

func (p *parser) keys() []string { return slices.Sorted(maps.Keys(p.settings)) }

// pairs lists a map's own keys, and then those that it merges with <<.
func (p *parser) pairs(mapping *yaml.Node, depth int) ([]pair, error) {
	const deepest = 20
	if p.nodes += 1 + len(mapping.Content); p.nodes > maxNodes || depth > deepest {
		return nil, faultAt(mapping, "<<: the aliases refer to themselves, or stand for too much")
	}
	var own []pair
	var merged []*yaml.Node
	seen := map[string]int{}
	for kv := range slices.Chunk(mapping.Content, 2) {
		next := pair{resolve(kv[0]), resolve(kv[1])}
		switch first, twice := seen[next.key.Value]; {
		case next.key.ShortTag() == "!!merge":
			merged = append(merged, items(next.value)...)
		case twice:
			return nil, next.fault("is already set, at line %d", first)
		default:
			own, seen[next.key.Value] = append(own, next), next.key.Line
		}
	}
	for _, source := range merged {
		if source.Kind != yaml.MappingNode {
			return nil, faultAt(mapping, "<<: takes the alias of a map")
		}
		more, err := p.pairs(source, depth+1)
		if err != nil {
			return nil, err
		}
		for _, next := range more {
			if _, overridden := seen[next.key.Value]; !overridden {
				own, seen[next.key.Value] = append(own, next), next.key.Line
			}
		}
	}
	return own, nil
}

// items takes anything but a list for a list of one.
func items(n *yaml.Node) (list []*yaml.Node) {
	if n.Kind != yaml.SequenceNode {
		return []*yaml.Node{n}
	}
	for _, item := range n.Content {
		list = append(list, resolve(item))
	}
	return list
}

// layer reads the settings of the defaults, or of one cluster.
func (p *parser) layer(section pair, shared bool) (layer, error) {
	l := layer{values: map[string]string{}, lines: map[string]int{}}
	if isNull(section.value) {
		return l, nil
	}
	if section.value.Kind != yaml.MappingNode {
		return l, section.fault("takes a map of settings, as in: restart_budget: 30m")
	}
	pairs, err := p.pairs(section.value, 0)
	if err != nil {
		return l, err
	}
	for _, next := range pairs {
		s, known := p.settings[next.key.Value]
		switch {
		case !known:
			return l, next.unknown(p.keys(), "the keys are the settings of rollcall --help, in lower case and without ROLLCALL_")
		case s.Process:
			return l, next.fault(wholeProcess, s.Name)
		case shared && slices.Contains(identity, s.Name):
			return l, next.fault("tells one cluster from another, and cannot be a default")
		}
		if err := p.set(&l, s, next.value); err != nil {
			return l, next.fault("%s", inKeys(withoutValue(strings.TrimPrefix(err.Error(), s.Name+": "))))
		}
		if plain := strings.TrimSuffix(s.Name, "_FILE"); l.values[plain] != "" && l.values[plain+"_FILE"] != "" {
			return l, next.fault("%s", inKeys(plain+" and "+plain+"_FILE are both set: keep one"))
		}
		if l.lines[s.Name] = next.key.Line; isBlank(next.value) && s.Name != labelsVariable {
			l.blank = append(l.blank, s)
		}
	}
	return l, nil
}

func (p *parser) set(l *layer, s Setting, value *yaml.Node) error {
	text, err := p.text(s, value)
	if err != nil {
		return err
	}
	switch {
	case s.Name == nameVariable && unquote(text) != "": // Load unquotes it, and twice could give another name
	case !s.verbatim:
		text = unquote(text)
	case value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0:
		text = strings.TrimSuffix(text, "\n")
	}
	if text, err = s.expandHome(text, p.home); err != nil {
		return err
	}
	if text != "" && pathSetting.MatchString(s.Name) && !filepath.IsAbs(text) {
		text = p.dir + relativeMark + text
	}
	if s.Name == labelsVariable {
		text, l.unlabelled = splitUnset(text)
		if text == "" && (l.unlabelled != nil || value.Kind != yaml.ScalarNode || isBlank(value)) {
			return nil
		}
	}
	l.values[s.Name] = text
	return new(Config).set(s, text, p.home)
}

// separators are for the settings that hold a list in a string. A slice or a map takes commas.
var separators = map[string]string{"ROLLCALL_IGNORE_TOPICS": ",", "ROLLCALL_OAUTH_SCOPE": " ", "ROLLCALL_OAUTH_EXTENSIONS": ","}

// text joins a list, and writes a map as name=value.
func (p *parser) text(s Setting, value *yaml.Node) (string, error) {
	separator, isList := separators[s.Name]
	switch {
	case value.Kind == yaml.ScalarNode:
		return scalar(value)
	case s.plural:
		separator = ","
	case !isList:
		return "", errors.New("takes one value, and not a list or a map: a value that begins with [ or { needs quotes")
	}
	var parts []string
	for _, item := range items(value) {
		more, err := p.parts(s, item)
		if err != nil {
			return "", err
		}
		parts = append(parts, more...)
	}
	return strings.Join(parts, separator), nil
}

func (p *parser) parts(s Setting, item *yaml.Node) (parts []string, err error) {
	if item.Kind != yaml.MappingNode || s.Name != labelsVariable && s.Name != "ROLLCALL_OAUTH_EXTENSIONS" {
		text, err := scalar(item)
		if p.nodes++; p.nodes > maxNodes {
			return nil, errors.New("the aliases stand for too much")
		}
		return []string{text}, err
	}
	pairs, err := p.pairs(item, 0)
	if err != nil {
		return nil, err
	}
	for _, next := range pairs {
		text, err := scalar(next.value)
		if err != nil {
			return nil, err
		}
		if strings.ContainsAny(next.key.Value, `,="`) || strings.Contains(text, `"`) {
			return nil, errors.New("takes no quote in a name or a value, and no comma or = in a name")
		}
		if s.Name == labelsVariable && text != "" {
			text = `"` + text + `"`
		}
		parts = append(parts, next.key.Value+"="+text)
	}
	return parts, nil
}

// scalar gives a value as it was typed: 007 and 1e3 may be passwords.
func scalar(n *yaml.Node) (string, error) {
	switch {
	case n.Kind != yaml.ScalarNode:
		return "", errors.New("takes plain values, and no list or map within it: write host:port with no space")
	case !strings.HasPrefix(n.ShortTag(), "!!"), isBlank(n) && n.Anchor != "":
		return "", errors.New("a value that begins with ! or & needs quotes")
	case isNull(n):
		return "", nil
	}
	return n.Value, nil
}

var (
	quotedValue = regexp.MustCompile(`(, not)? "(\\.|[^"\\])*"`)
	harmless    = regexp.MustCompile(`^(, not)? "[\w.*()\[\]-]*( [a-z]+|:\d*)?"$`)
	variable    = regexp.MustCompile(prefix + `[A-Z0-9_]+`)
)

// withoutValue leaves out all but a simple value. A line that is indented too far
// becomes part of the value above it, and may hold a password.
func withoutValue(message string) string {
	return quotedValue.ReplaceAllStringFunc(message, func(value string) string {
		if harmless.MatchString(value) {
			return value
		}
		return ""
	})
}

// inKeys calls each of a cluster's settings by its key.
func inKeys(message string) string {
	settings := Settings()
	return variable.ReplaceAllStringFunc(message, func(name string) string {
		if i := slices.IndexFunc(settings, func(s Setting) bool { return s.Name == name && !s.Process }); i >= 0 {
			return settings[i].Key()
		}
		return name
	})
}

// InKeys words an error about this cluster's settings for someone who wrote them in a file.
// It leaves out the path of a secret's file where that was relative: it may be the secret itself.
func (c Cluster) InKeys(message string) string {
	for name, path := range c.Environ {
		if secretFile.MatchString(name) && strings.Contains(path, relativeMark) {
			message = strings.NewReplacer(strconv.Quote(path), "the file that it names", path, "the file").Replace(message)
		}
	}
	return inKeys(strings.ReplaceAll(message, relativeMark, "/"))
}

var secretFile = regexp.MustCompile(`_(PASSWORD|SECRET|TOKEN|URL|PAGERDUTY_KEY)_FILE$`)
