package logins_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/internal/testkit/certtest"
)

var randomFiles = flag.Int("files", 300, "how many random files to compare")

const (
	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule"
	plainHead   = "security.protocol=SASL_PLAINTEXT\nsasl.mechanism=PLAIN\n"
)

func plainBroker(t *testing.T) broker {
	t.Helper()
	return saslBroker(t, "PLAIN", func(message string) string { return message })
}

func (j jvm) passwords(t *testing.T) {
	b := plainBroker(t)
	for options, password := range map[string]string{
		`password="a\\tb\\nc\\101\\0\\477\\q";`:               "a\tb\ncA\x00'7q",
		`password="a\tb";`:                                    "a\tb",
		`password="\ud83d\ude00 \ud83d";`:                     "😀 ?",
		"password=\"voil\xc3\xa0\";":                          "voilÃ\u00a0",
		"password=gr\xfc\xdf-1.$_;":                           "grüß-1.$_",
		`/* "old" */ password="new"; // password="older"`:     "new",
		`password=\u201cword\u201d;`:                          "“word”",
		`password=cut/ short\n;`:                              "cut",
		`password="open\n;`:                                   "open",
		`"password"='a "b" // c' 1=x password2="/* d */";`:    `a "b" // c`,
		"\\\n  # \t= x \\\r\n  password=\"con\\\n  tinued\";": "continued",
		`password="${file:/x:y}";`:                            "${file:/x:y}",
	} {
		t.Run(options, func(t *testing.T) {
			j.wantSame(t, b, plainHead+"sasl.jaas.config="+plainModule+" required username=alice "+options, nil, "\x00alice\x00"+password)
		})
	}

	t.Run("config providers", func(t *testing.T) {
		secrets, user := certtest.File(t, "pw = s3cret\\u00e9é\n"), certtest.File(t, "alice")
		j.wantSame(t, b, plainHead+"config.providers=f,d,e\n"+
			"config.providers.f.class=org.apache.kafka.common.config.provider.FileConfigProvider\n"+
			"config.providers.d.class=org.apache.kafka.common.config.provider.DirectoryConfigProvider\n"+
			"config.providers.e.class=org.apache.kafka.common.config.provider.EnvVarConfigProvider\n"+
			fmt.Sprintf(`sasl.jaas.config=%s required username="${d:%s:file}" password="${f:%s:pw}${e:PATH}${other:x}";`, plainModule, filepath.Dir(user), secrets),
			nil, "alice\x00s3cretéé/", "${other:x}")
	})
	t.Run("a JAAS file", func(t *testing.T) {
		file := certtest.File(t, fmt.Sprintf(`// Shared with the broker
			KafkaServer { %[1]s required username="broker" password="other"; };
			KafkaClient {
			  /* for the tools */ %[1]s required
			  username=alice
			  password="é\t${site}${/}";
			};`, plainModule))
		j.wantSame(t, b, plainHead, map[string]string{"java.security.auth.login.config": file, "site": "north"}, "alice\x00é\tnorth/")
	})
}

// randomFiles are sound more often than not. Where Java refuses one, rollcall may do as it likes.
func (j jvm) randomFiles(t *testing.T) {
	b, path, accepted := plainBroker(t), certtest.File(t, ""), 0
	for seed := range uint64(*randomFiles) {
		content := writer{rand.New(rand.NewPCG(seed, 0))}.file()
		certtest.Rewrite(t, path, content)
		c := j.compare(t, b, path, nil)
		if c.javaErr != "" || strings.Contains(c.java+"\x00", "\x00\x00") { // no broker takes an empty name or password
			continue
		}
		if accepted++; c.err != nil || c.java != c.rollcall {
			t.Errorf("seed %d: Java sends %q, and rollcall %q (%v), for %q", seed, c.java, c.rollcall, c.err, content)
		}
	}
	t.Logf("Java accepted %d of %d files", accepted, *randomFiles)
	if accepted < *randomFiles/3 {
		t.Error("that is too few to show anything")
	}
}

type writer struct{ *rand.Rand }

func (w writer) pick(choices ...string) string { return choices[w.IntN(len(choices))] }

func (w writer) some(most int, choices ...string) (text string) {
	for range w.IntN(most + 1) {
		text += w.pick(choices...)
	}
	return text
}

func (w writer) file() string {
	lines := []string{
		w.property("security.protocol", w.pick("SASL_PLAINTEXT", "sasl_plaintext")),
		w.property("sasl.mechanism", "PLAIN"),
		w.property("sasl.jaas.config", w.jaas()),
		w.pick("", "# a comment \\", "! sasl.mechanism=x", "=no key", "acks", "a\\ b\\=c:d", "x=y\\\\", "x=\\ ", "\\", "  \f"),
	}
	w.Shuffle(len(lines), func(a, b int) { lines[a], lines[b] = lines[b], lines[a] })
	return strings.Join(lines, w.pick("\n", "\r\n", "\r", "\n\n")) + w.pick("", "\n", "\\", "\\\n")
}

// property spells each character in one of the ways that the format has.
func (w writer) property(key, value string) string {
	line := w.some(2, " ", "\t", "\f") + key + w.pick("=", ":", " ", " = ", "\t:\f")
	for _, char := range value {
		switch escape := strings.IndexRune("\\\n\r", char); {
		case char > 0xffff:
			line += `\ud83d\uDE00`
		case char > 0xff || w.IntN(40) == 0:
			line += fmt.Sprintf(`\u%04x`, char)
		case escape >= 0:
			line += `\` + `\nr`[escape:escape+1]
		default:
			line += string([]byte{byte(char)})
		}
		if w.IntN(60) == 0 {
			line += `\` + w.pick("\n", "\r\n", "\r", "") + w.some(2, " ", "\t")
		}
	}
	return line + w.some(1, " ", "\t", `\u0001`)
}

func (w writer) jaas() string {
	gap := func() string { return " " + w.some(1, "\t", "\n", "/* ; \" */", "// '\n", "/ x\r", "/***/", "\x01") }
	line := w.some(1, "/**/", "// c\n") + plainModule + gap() + w.pick("required", "REQUIRED", "Optional", "'sufficient'")
	for _, name := range []string{"username", w.pick("password", "other", "a.b-c", "7"), "password"} {
		line += gap() + name + w.pick("=", "=", gap()+"="+gap()) + w.value()
	}
	return line + w.pick(";", gap()+";", ";"+gap(), "\n;", "; // end")
}

func (w writer) value() string {
	if w.IntN(4) == 0 {
		return w.pick("a", "_", "$", "é", "€") + w.some(6, "b", "7", ".", "-", "_", "\u00a0", "😀", "b", "7", "/", ":")
	}
	quote := w.pick(`"`, `'`)
	return quote + "p" + w.some(8, "a", " ", "7", "8", ";", "=", "#", "//", "/*", "é", "\u0085", "€", "😀", "${a:b}", "\t", `\`+quote,
		`\\`, `\t`, `\n`, `\a`, `\v`, `\b`, `\f`, `\r`, `\1`, `\37`, `\101`, `\400`, `\377`, `\u0041`, `\x`, "\\\n") + w.pick(quote, quote, quote, quote, "\n")
}
