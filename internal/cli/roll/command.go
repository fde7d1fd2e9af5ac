package roll

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Command is the user's restart command: a line of shell, with placeholders.
type Command string

// A field is something known of a broker: the environment variable that holds it, and its value.
type field struct{ variable, value string }

// fields are keyed by placeholder. No variable begins with ROLLCALL_, which is for settings.
func (t Target) fields() map[string]field {
	id, port := field{"ROLL_ID", strconv.Itoa(int(t.ID))}, field{"ROLL_PORT", ""}
	if t.Port != 0 {
		port.value = strconv.Itoa(int(t.Port))
	}
	return map[string]field{"{id}": id, "{broker}": id, "{host}": {"ROLL_HOST", t.Host}, "{port}": port, "{rack}": {"ROLL_RACK", t.Rack}}
}

var (
	placeholder = regexp.MustCompile(`^\{[a-z]+\}`)
	// plain text means itself to any shell, however it is quoted and however often it is read.
	plain = regexp.MustCompile(`^[A-Za-z0-9_./:@+-]+$`)
	// secondShell finds the programs that read an argument as shell once more.
	secondShell = regexp.MustCompile(`(^|[^\w.-])((a|ba|da|k|z|s|ps|pd|t)?sh|eval|su|runuser|ansible|parallel|trap)($|[^\w./-])`)
)

// expand fills in the placeholders. A value that is not plain never enters the
// line, which names its variable instead: the shell does not parse what it expands.
func (c Command) expand(t Target) (string, error) {
	var line strings.Builder
	var quotes quoting
	fields := t.fields()
	for rest := string(c); rest != ""; {
		name := placeholder.FindString(rest)
		f, known := fields[name]
		if !known {
			n := quotes.skip(rest)
			line.WriteString(rest[:n])
			rest = rest[n:]
			continue
		}
		if err := c.admit(t, name, f); err != nil {
			return "", err
		}
		if plain.MatchString(f.value) {
			line.WriteString(f.value)
		} else {
			line.WriteString(quotes.reference(f.variable))
		}
		rest = rest[len(name):]
	}
	return line.String(), nil
}

// admit refuses a value that no quoting could keep as data.
func (c Command) admit(t Target, name string, f field) error {
	switch {
	case f.value == "":
		return fmt.Errorf("--exec uses %s, but the cluster gives none for %s: use {id}", name, t)
	case strings.HasPrefix(f.value, "-"):
		return fmt.Errorf("%s of %s is %q, which a program would take for an option", name, t, f.value)
	case !plain.MatchString(f.value) && secondShell.MatchString(string(c)):
		return fmt.Errorf("%s of %s is %q, which --exec may hand to a second shell: quote $%s for it yourself", name, t, f.value, f.variable)
	}
	return nil
}

// quoting holds the quotes and substitutions that are open, by the byte that closes each.
type quoting []byte

func (q *quoting) innermost() byte {
	if len(*q) == 0 {
		return 0
	}
	return (*q)[len(*q)-1]
}

// skip reads the next token of a line, and returns its length.
func (q *quoting) skip(rest string) int {
	switch c, in := rest[0], q.innermost(); {
	case strings.HasPrefix(rest, "${"): // ${host} is the user's own variable
		return 2
	case c == in:
		*q = (*q)[:len(*q)-1]
	case in == '\'':
	case c == '\\':
		return min(2, len(rest))
	case strings.HasPrefix(rest, "$("):
		*q = append(*q, ')')
		return 2
	case c == '`':
		*q = append(*q, c)
	case in == '"':
	case c == '(':
		*q = append(*q, ')')
	case c == '"', c == '\'':
		*q = append(*q, c)
	}
	return 1
}

// reference expands a variable at this point, without splitting it into words.
func (q *quoting) reference(variable string) string {
	switch value := "${" + variable + "}"; q.innermost() {
	case '"':
		return value
	case '\'':
		return `'"` + value + `"'`
	default:
		return `"` + value + `"`
	}
}
