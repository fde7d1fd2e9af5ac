package javaconf

import (
	"maps"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestJAASAsPeopleWriteIt(t *testing.T) {
	const module = "org.apache.kafka.common.security.scram.ScramLoginModule"
	for options, password := range map[string]string{
		` required username="alice" password="pw";`:                   "pw",
		` required username='alice' password='pw';`:                   "pw",
		` required username=alice password=pw;`:                       "pw",
		"\tREQUIRED\n  username = \"alice\"\n  password = \"pw\" ;\n": "pw",
		` required username="alice"password="pw"`:                     "pw",
		` required username="alice" password="a;b=c d#e//f";`:         "a;b=c d#e//f",
		` required username="alice" password="a\"b\\c'd";`:            `a"b\c'd`,
		` required password='username="bob"' username="alice";`:       `username="bob"`,
		` required username=alice password=1a:/b@c+;;`:                "1a:/b@c+",
		` required username="alice" password="";`:                     "",
	} {
		got, err := JAAS(module + options)
		if want := (map[string]string{"username": "alice", "password": password}); err != nil || got.Class != "ScramLoginModule" || !maps.Equal(got.Options, want) {
			t.Errorf("%s: %+v, %v", options, got, err)
		}
	}
}

func TestBadJAASIsRefusedAndNotQuoted(t *testing.T) {
	for line, advice := range map[string]string{
		`username="alice" password="s3cret";`:                                   "begin with a login module",
		`PlainLoginModule password="s3cret";`:                                   "begin with a login module",
		`PlainLoginModule required password=“s3cret!”;`:                         "straight quotes",
		`PlainLoginModule required password="s3cret;`:                           "straight quotes",
		`PlainLoginModule required password=s3cret!x;`:                          "straight quotes",
		`PlainLoginModule required password="s3cret"x";`:                        "straight quotes",
		`PlainLoginModule required; ScramLoginModule required password=s3cret;`: "straight quotes",
	} {
		_, err := JAAS(line)
		if err == nil || !strings.Contains(err.Error(), advice) || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func FuzzJAAS(f *testing.F) {
	f.Add(`a.PlainLoginModule required username="alice" password='p\'w' extension_a=b;`)
	f.Add(`"; password="other`)
	f.Add(`\`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = JAAS(text)
		_, _ = JAASFile(text, "KafkaClient", nil)
		quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`, "\r", `\r`).Replace(text)
		login, err := JAAS(`M required password="` + quoted + `";`)
		if utf8.ValidString(text) && (err != nil || len(login.Options) != 1 || login.Options["password"] != text) {
			t.Errorf("the password %q was read as %q: %v", text, login.Options, err)
		}
	})
}
