package javaconf

import (
	"errors"
	"regexp"
	"slices"
	"strings"
)

// A Module is one login module, with its options.
type Module struct {
	Class   string // without its package
	Options map[string]string
}

// JAAS reads sasl.jaas.config. What Java would refuse gets a second reading, which
// forgives a missing semicolon, and quotes left off a number, a path or a URL.
func JAAS(line string) (Module, error) {
	if m, err := readLine(&tokenizer{rest: []rune(line)}); err == nil {
		return m, nil
	}
	return readLine(&tokenizer{rest: []rune(line), lenient: true})
}

var (
	errHead    = errors.New(`it should begin with a login module and "required"`)
	errOptions = errors.New(`its options should read name="value", in straight quotes, and end with a semicolon`)
)

func readLine(t *tokenizer) (Module, error) {
	m, err := t.module(t.next())
	if err != nil {
		return Module{}, err
	}
	after := t.next()
	for t.lenient && after.kind == ';' {
		after = t.next()
	}
	if after.kind != end {
		return Module{}, errOptions
	}
	return m, nil
}

func (t *tokenizer) module(class token) (Module, error) {
	flag := t.next()
	if class.kind != text || !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(flag.text)) {
		return Module{}, errHead
	}
	m := Module{Class: ClassName(class.text), Options: map[string]string{}}
	for name := t.next(); name.kind != ';' && (name.kind != end || !t.lenient); name = t.next() {
		equals, value := t.next(), t.next()
		if equals.kind != '=' || value.kind != text {
			return Module{}, errOptions
		}
		m.Options[name.text] = value.text
	}
	return m, nil
}

// ClassName leaves out the package, which shaded builds change.
func ClassName(class string) string { return class[strings.LastIndexByte(class, '.')+1:] }

var systemProperty = regexp.MustCompile(`\$\{[^{}]+\}`)

// JAASFile reads the modules of one entry of a JAAS file, whose values may name system properties.
func JAASFile(content, entry string, system map[string]string) ([]Module, error) {
	t := &tokenizer{rest: []rune(content)}
	var wanted []Module
	for name := t.next(); name.kind != end; name = t.next() {
		modules, err := t.entry()
		if err != nil {
			return nil, err
		}
		if name.text == entry {
			wanted = modules
		}
	}
	if wanted == nil {
		return nil, errors.New("it has no entry named " + entry)
	}
	for _, m := range wanted {
		for option, value := range m.Options {
			m.Options[option] = systemProperty.ReplaceAllStringFunc(strings.ReplaceAll(value, "${/}", "/"), func(reference string) string {
				if value, ok := system[reference[2:len(reference)-1]]; ok {
					return value
				}
				return reference
			})
		}
	}
	return wanted, nil
}

func (t *tokenizer) entry() (modules []Module, err error) {
	errEntry := errors.New("each entry should read Name { module required name=\"value\"; };")
	if t.next().kind != '{' {
		return nil, errEntry
	}
	for class := t.next(); class.kind != '}'; class = t.next() {
		m, err := t.module(class)
		if err != nil {
			return nil, errEntry
		}
		modules = append(modules, m)
	}
	if t.next().kind != ';' {
		return nil, errEntry
	}
	return modules, nil
}
