package config

import (
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"rollcall/internal/config/spelling"
)

const prefix = "ROLLCALL_"

// A Setting describes one environment variable.
type Setting struct {
	Name string
	// Default is empty where there is none.
	Default string
	Help    string
	// Process marks a setting of the whole daemon, which a clusters file cannot give. Its tag is scope:"process".
	Process bool

	// plural marks a list or a map.
	plural   bool
	min, max string
	// verbatim marks a secret, in which spaces and quotes count.
	verbatim bool
}

// Settings lists every setting, in the order of Config's fields.
func Settings() []Setting { return settingsOf(reflect.ValueOf(Default())) }

func settingsOf(group reflect.Value) []Setting {
	var settings []Setting
	for field, value := range group.Fields() {
		if name, _, _ := strings.Cut(field.Tag.Get("env"), ","); name != "" {
			settings = append(settings, Setting{
				Name: name, Default: formatDefault(value), Help: field.Tag.Get("help"),
				min: field.Tag.Get("min"), max: field.Tag.Get("max"), verbatim: field.Tag.Get("verbatim") == "true",
				Process: field.Tag.Get("scope") == "process", plural: value.Kind() == reflect.Slice || value.Kind() == reflect.Map,
			})
		} else if field.IsExported() && value.Kind() == reflect.Struct {
			settings = append(settings, settingsOf(value)...)
		}
	}
	return settings
}

func formatDefault(value reflect.Value) string {
	if value.IsZero() {
		return ""
	}
	if d, ok := reflect.TypeAssert[time.Duration](value); ok {
		return model.Duration(d).String()
	}
	return fmt.Sprint(value)
}

// serviceLink matches what Kubernetes and Docker inject for a Service or a
// container whose name begins with "rollcall".
var serviceLink = regexp.MustCompile(`_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_\w+)?)$`)

// unknownNames returns the ROLLCALL_ variables that are not settings. It fails
// on a near miss, which would otherwise leave a default silently in force.
func unknownNames(environ map[string]string) ([]string, error) {
	var known, unknown []string
	for _, s := range Settings() {
		known = append(known, strings.TrimPrefix(s.Name, prefix))
	}
	for _, name := range slices.Sorted(maps.Keys(environ)) {
		typed, ours := strings.CutPrefix(strings.ToUpper(name), prefix)
		isSetting := name == prefix+typed && slices.Contains(known, typed)
		if !ours || isSetting || environ[name] == "" || serviceLink.MatchString(name) {
			continue
		}
		if meant, ok := nearMiss(typed, known); ok {
			return nil, fmt.Errorf("%s is not a setting: did you mean %s%s?", name, prefix, meant)
		}
		unknown = append(unknown, name)
	}
	return unknown, nil
}

// nearMiss finds a setting that was misspelt, cut short, or given a word too many.
func nearMiss(typed string, known []string) (meant string, found bool) {
	if meant, found = spelling.Nearest(typed, known); found {
		return meant, true
	}
	for _, name := range known {
		if strings.HasPrefix(name, typed+"_") {
			return name, true
		}
		if strings.HasPrefix(typed, name+"_") && len(name) > len(meant) {
			meant, found = name, true
		}
	}
	return meant, found
}
