package security

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"rollcall/internal/connect/security/javaconf"
)

// providerReference is ${provider:key} or ${provider:path:key}.
var providerReference = regexp.MustCompile(`\$\{([^}]*?):(?:([^}]*?):)?([^}]*?)\}`)

// resolve does the work of Kafka's own three config providers. As in Java, a
// reference to one that config.providers does not list is ordinary text.
func resolve(value string, all map[string]string) (string, error) {
	listed := strings.FieldsFunc(all["config.providers"], func(r rune) bool { return r == ',' || r <= ' ' })
	var failure error
	value = providerReference.ReplaceAllStringFunc(value, func(reference string) string {
		parts := providerReference.FindStringSubmatch(reference)
		if !slices.Contains(listed, parts[1]) {
			return reference
		}
		provided, err := provide(javaconf.ClassName(javaconf.Trim(all["config.providers."+parts[1]+".class"])), parts[2], parts[3])
		if err != nil {
			failure = err
		}
		return provided
	})
	return value, failure
}

func provide(class, path, key string) (string, error) {
	switch class {
	case "EnvVarConfigProvider":
		if value, ok := os.LookupEnv(key); ok {
			return value, nil
		}
		return "", fmt.Errorf("takes the variable %s, which is not set", OneLine(key))
	case "DirectoryConfigProvider":
		return readProvided(filepath.Join(path, key))
	case "FileConfigProvider":
		content, err := readProvided(path)
		if err != nil {
			return "", err
		}
		properties, _ := javaconf.Properties(content) // if it is none, it has no such key
		if value, ok := properties[key]; ok {
			return value, nil
		}
		return "", fmt.Errorf("takes the property %s, which %q lacks", OneLine(key), path)
	case "":
		return "", errors.New("uses a config provider that has no class")
	}
	return "", fmt.Errorf("uses a config provider, %s, which rollcall does not run: use FileConfigProvider, DirectoryConfigProvider or EnvVarConfigProvider", OneLine(class))
}

func readProvided(path string) (string, error) {
	content, err := readFile(path)
	if err != nil {
		return "", fmt.Errorf("takes %q, which cannot be read: %w", path, withoutPath(err))
	}
	return string(content), nil
}
