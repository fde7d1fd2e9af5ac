// Package report puts assessments into words and tables for a terminal.
package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/prometheus/common/model"

	"rollcall/detector"
)

// Text makes text from a cluster safe for a terminal: whatever is not
// printable appears as its escape.
func Text(s string) string {
	return escape(s, func(raw string, _ rune) string { return strings.Trim(strconv.QuoteToASCII(raw), `"`) })
}

// Lines is Text for a whole document: it leaves the line breaks.
func Lines(s string) string {
	return escape(s, func(raw string, r rune) string {
		if r == '\n' {
			return raw
		}
		return Text(raw)
	})
}

func escape(s string, spell func(raw string, r rune) string) string {
	var b strings.Builder
	for len(s) > 0 {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError || !strconv.IsGraphic(r) {
			b.WriteString(spell(s[:size], r))
		} else {
			b.WriteString(s[:size])
		}
		s = s[size:]
	}
	return b.String()
}

// JSON writes v indented, and safe for a terminal.
func JSON(w io.Writer, v any) error {
	encoded, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(w, SafeJSON(encoded))
	return err
}

// Reply answers a request with JSON.
func Reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.WriteHeader(status)
	_ = JSON(w, body) // the client has gone
}

// SafeJSON escapes the control characters that JSON allows and a terminal would obey.
func SafeJSON(encoded []byte) string {
	return escape(string(encoded), func(raw string, r rune) string {
		if r == '\n' || r > 0xffff {
			return raw
		}
		return fmt.Sprintf(`\u%04x`, r)
	})
}

// Duration gives d to the second, as in 45s, 3m or 1h5m.
func Duration(d time.Duration) string { return model.Duration(d.Round(time.Second)).String() }

// Count gives a number with its noun, as in "1 topic" or "3 topics".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return strconv.Itoa(n) + " " + noun
}

// IDs lists brokers, as in "1, 2, 3".
func IDs(ids []detector.BrokerID) string {
	words := make([]string, len(ids))
	for i, id := range ids {
		words[i] = strconv.Itoa(int(id))
	}
	return strings.Join(words, ", ")
}

// Brokers names brokers, as in "broker 1" or "brokers 1, 2".
func Brokers(ids []detector.BrokerID) string { return named("broker", ids) }

// Voters names voters, so that an id cannot be taken for a count. It is empty for none.
func Voters(ids []detector.BrokerID) string {
	if len(ids) == 0 {
		return ""
	}
	return named("voter", ids)
}

func named(noun string, ids []detector.BrokerID) string {
	if len(ids) != 1 {
		noun += "s"
	}
	return noun + " " + IDs(ids)
}

// Address is where a broker was last listed, or "" if it never was.
func Address(b detector.Broker) string {
	if b.Host == "" {
		return ""
	}
	return net.JoinHostPort(b.Host, strconv.Itoa(int(b.Port)))
}

// CannotSee is blindness as a command tells it, with no word of suppression.
func CannotSee(t detector.Trouble) string {
	return "Cannot see the cluster: " + cmp.Or(t.Detail, "it has given no recent Metadata") + "."
}

// NoSignOfLife doubts a view that looks sound.
func NoSignOfLife(ids []detector.BrokerID) string {
	return "No fresh sign of life from " + Brokers(ids) + " (no answer, or a metadata offset that stands still), so this view may be stale. Check the controller quorum."
}
