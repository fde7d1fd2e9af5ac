package control

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"rollcall/internal/report"
)

// An Outcome is what came of one command at every daemon.
type Outcome struct {
	parts []part
	// partly says what it means that only some did as asked.
	partly string
	// bare has the JSON of a lone daemon stand for the whole.
	bare bool
	// Unseen is set if a status was wanted, and no daemon sees the cluster.
	Unseen bool
	Color  bool
}

// A part is one daemon's share: an error, or its JSON and the same in words.
type part struct {
	daemon address
	err    error
	body   json.RawMessage
	print  func(w io.Writer, color bool)
}

func (r reply[T]) part(show func(w io.Writer, value T, color bool)) part {
	return part{r.daemon, r.err, r.body, func(w io.Writer, color bool) { show(w, r.value, color) }}
}

// Failures has a line for each daemon that did not do as asked, and one more if others did.
func (o Outcome) Failures() (lines []string) {
	var reached, missed []string
	for _, p := range o.parts {
		if p.err == nil {
			reached = append(reached, p.daemon.String())
			continue
		}
		missed, lines = append(missed, p.daemon.String()), append(lines, fmt.Sprintf("%v: %v", p.daemon, p.err))
	}
	if len(reached) > 0 && len(missed) > 0 {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("reached %d of %d daemons, and not %s. %s",
			len(reached), len(o.parts), strings.Join(missed, ", "), o.partly)))
	}
	return lines
}

// Reached counts the daemons that did as asked, and those that did not.
func (o Outcome) Reached() (reached, missed int) {
	for _, p := range o.parts {
		if p.err == nil {
			reached++
		}
	}
	return reached, len(o.parts) - reached
}

// Print gives a paragraph for each daemon that answered.
func (o Outcome) Print(w io.Writer) {
	gap := ""
	for _, p := range o.parts {
		if p.err == nil {
			fmt.Fprint(w, gap, report.Bold.Paint(report.Text(p.daemon.String()), o.Color), "\n")
			p.print(w, o.Color)
			gap = "\n"
		}
	}
}

// MarshalJSON passes on each daemon's answer as it came, so that a newer daemon's fields survive an older command.
func (o Outcome) MarshalJSON() ([]byte, error) {
	if o.bare && len(o.parts) == 1 && o.parts[0].err == nil {
		return o.parts[0].body, nil
	}
	all := []map[string]json.RawMessage{}
	for _, p := range o.parts {
		fields := map[string]json.RawMessage{}
		if p.err != nil {
			fields["error"], _ = json.Marshal(p.err.Error()) // any string can be encoded
		} else if err := json.Unmarshal(p.body, &fields); err != nil {
			return nil, err
		}
		fields["daemon"], _ = json.Marshal(p.daemon.String()) // likewise
		all = append(all, fields)
	}
	if o.bare && len(all) == 1 {
		return json.Marshal(all[0])
	}
	return json.Marshal(all)
}
