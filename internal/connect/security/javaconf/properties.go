// Package javaconf reads what configures a Java client, as Java reads it:
// properties, JAAS entries, and the system properties of KAFKA_OPTS. No error
// quotes its input, any of which may be a secret.
package javaconf

import (
	"errors"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
)

const blanks = " \t\f"

var (
	lineEnd = regexp.MustCompile(`\r\n?|\n`)
	// strayBlanks follow a backslash that was meant to continue the line. Java would end the line there.
	strayBlanks = regexp.MustCompile(`([ \t,"]\\)[ \t]+$`)
	keyAndValue = regexp.MustCompile(`(?s)^((?:\\.|[^\\=: \t\f])*)[ \t\f]*[=:]?[ \t\f]*(.*)$`)
)

// Properties is java.util.Properties.load, for text that is already decoded.
func Properties(text string) (map[string]string, error) {
	properties := map[string]string{}
	var logical strings.Builder
	for _, line := range append(lineEnd.Split(text, -1), "") {
		line = strings.TrimLeft(line, blanks)
		if logical.Len() == 0 && (line == "" || line[0] == '#' || line[0] == '!') {
			continue
		}
		line = strayBlanks.ReplaceAllString(line, "$1")
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			logical.WriteString(line[:len(line)-1])
			continue
		}
		parts := keyAndValue.FindStringSubmatch(logical.String() + line)
		logical.Reset()
		key, keyOK := unescape(parts[1])
		value, valueOK := unescape(parts[2])
		if !keyOK || !valueOK {
			return nil, errors.New(`it is not a Java properties file; look for a \u that should be \\u`)
		}
		properties[key] = value
	}
	return properties, nil
}

func unescape(text string) (string, bool) {
	var chars []rune
	for rest := []rune(text); len(rest) > 0; rest = rest[1:] {
		char := rest[0]
		if char == '\\' && len(rest) > 1 {
			rest = rest[1:]
			char = control(rest[0], "tnrf", "\t\n\r\f")
			if char == 'u' {
				unit, err := strconv.ParseUint(string(rest[1:min(5, len(rest))]), 16, 16)
				if err != nil || len(rest) < 5 {
					return "", false
				}
				char, rest = rune(unit), rest[4:]
			}
		}
		chars = append(chars, char)
	}
	return joinSurrogates(chars), true
}

// control is the character that a letter stands for after a backslash.
func control(letter rune, letters, controls string) rune {
	if i := strings.IndexRune(letters, letter); i >= 0 {
		return rune(controls[i])
	}
	return letter
}

// joinSurrogates leaves a question mark for half a pair, as Java does when it sends UTF-8.
func joinSurrogates(chars []rune) string {
	var text strings.Builder
	for i := 0; i < len(chars); i++ {
		char := chars[i]
		if utf16.IsSurrogate(char) {
			char = '?'
			if i+1 < len(chars) && utf16.DecodeRune(chars[i], chars[i+1]) > 0xffff {
				char, i = utf16.DecodeRune(chars[i], chars[i+1]), i+1
			}
		}
		text.WriteRune(char)
	}
	return text.String()
}

// Trim is String.trim, which takes control characters and leaves a no-break space.
func Trim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}

// SystemProperties picks the -D options from KAFKA_OPTS, which Kafka's scripts split at white space.
func SystemProperties(options string) map[string]string {
	properties := map[string]string{}
	for option := range strings.FieldsSeq(options) {
		if definition, ok := strings.CutPrefix(strings.Trim(option, `"'`), "-D"); ok {
			name, value, _ := strings.Cut(definition, "=")
			properties[name] = strings.TrimLeft(value, `"'`)
		}
	}
	return properties
}
