package javaconf

import "strings"

// The kinds of token, beside any other character, which is its own.
const (
	end  rune = -1 - iota
	text      // a word, or what stood in quotes
	number
)

type token struct {
	kind rune
	text string
}

// A tokenizer is java.io.StreamTokenizer, as JAAS sets it up.
type tokenizer struct {
	rest    []rune
	lenient bool
}

func isDigit(c rune) bool { return c >= '0' && c <= '9' || c == '.' }

func (t *tokenizer) startsWord(c rune) bool {
	if t.lenient {
		return c < 0x80 && (isLetter(c) || isDigit(c) || strings.ContainsRune("-:/@+", c))
	}
	return isLetter(c)
}

func isLetter(c rune) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c == '_' || c == '$' || c >= 0xa0
}

func (t *tokenizer) takeWhile(holds func(rune) bool) string {
	n := 0
	for n < len(t.rest) && holds(t.rest[n]) {
		n++
	}
	taken := string(t.rest[:n])
	t.rest = t.rest[n:]
	return taken
}

func (t *tokenizer) take(prefix string) bool {
	found := len(t.rest) >= len(prefix) && string(t.rest[:len(prefix)]) == prefix
	if found {
		t.rest = t.rest[len(prefix):]
	}
	return found
}

func isLineEnd(c rune) bool { return c == '\n' || c == '\r' }

// skip passes white space and comments. To Java, one slash begins a comment as two do.
func (t *tokenizer) skip() {
	for {
		t.takeWhile(func(c rune) bool { return c <= ' ' })
		switch {
		case t.take("/*"):
			for len(t.rest) > 0 && !t.take("*/") {
				t.rest = t.rest[1:]
			}
		case t.take("//"), !t.lenient && t.take("/"):
			t.takeWhile(func(c rune) bool { return !isLineEnd(c) })
		default:
			return
		}
	}
}

func (t *tokenizer) next() token {
	if t.skip(); len(t.rest) == 0 {
		return token{kind: end}
	}
	first := t.rest[0]
	if t.startsWord(first) {
		return token{text, t.takeWhile(func(c rune) bool { return t.startsWord(c) || isDigit(c) || c == '-' })}
	}
	t.rest = t.rest[1:]
	switch {
	case first == '"' || first == '\'':
		return t.quoted(first)
	case isDigit(first) || first == '-':
		t.takeWhile(isDigit)
		return token{kind: number}
	}
	return token{kind: first}
}

// quoted also ends, in Java, with the line.
func (t *tokenizer) quoted(quote rune) token {
	var chars []rune
	for len(t.rest) > 0 && (t.lenient || !isLineEnd(t.rest[0])) {
		char := t.rest[0]
		if t.rest = t.rest[1:]; char == quote {
			return token{text, string(chars)}
		}
		if char == '\\' && len(t.rest) > 0 {
			char = t.escaped()
		}
		chars = append(chars, char)
	}
	if t.lenient {
		return token{kind: quote}
	}
	return token{text, string(chars)}
}

// escaped reads a letter, or an octal number up to \377.
func (t *tokenizer) escaped() rune {
	var code rune
	digits := 0
	for ; digits < 3 && len(t.rest) > 0 && t.rest[0] >= '0' && t.rest[0] <= '7' && code < 0o40; digits++ {
		code, t.rest = code<<3|(t.rest[0]-'0'), t.rest[1:]
	}
	if digits == 0 {
		code, t.rest = control(t.rest[0], "abfnrtv", "\a\b\f\n\r\t\v"), t.rest[1:]
	}
	return code
}
