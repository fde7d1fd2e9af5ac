package history

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"rollcall/detector"
	"rollcall/internal/report"
)

// Markdown describes an event for a post-mortem. Times are in the zone that the
// event was recorded in, because its sentences name times in that zone.
func Markdown(cluster string, e *detector.Event) string {
	d, s := document{zone: e.Start.Location()}, Summarize(e, time.Now())
	fmt.Fprintf(&d, "# Kafka %s on %s, %s\n", text(s.Title()), text(cluster), d.moment(s.Onset))
	d.summary(cluster, s)
	d.felt(report.FeltIn(e))
	d.harm(s)
	d.brokers(s)
	d.timeline(s)
	return d.String()
}

type document struct {
	strings.Builder
	zone *time.Location
}

func (d *document) summary(cluster string, s *Summary) {
	d.WriteString("\n")
	d.item("Event", text(s.ID))
	d.item("Cluster", code(cluster))
	d.item("Cluster id", code(s.ClusterID))
	d.item("MSK operation", text(s.Operation))
	d.item("Cause", s.Cause())
	if s.Preceded() {
		d.item("Earlier activity", fmt.Sprintf("from %s, %s before", d.moment(s.Start), span(s.Onset.Sub(s.Start))))
	}
	d.item("Began", d.moment(s.Onset))
	if s.IncidentStart.Sub(s.Onset) >= time.Second {
		d.item("Became an incident", d.after(s.IncidentStart, s.Onset))
	}
	if !s.Over.IsZero() {
		d.item("Over", d.after(s.Over, s.Onset)+"; maintenance followed")
	}
	if !s.Settled.IsZero() {
		d.item("Settled", d.after(s.Settled, s.Onset))
	}
	if s.End.IsZero() {
		d.item("Closed", "not yet")
	} else {
		d.item("Closed", d.moment(s.End))
	}
	d.item("Worst verdict", code(s.Verdict))
	d.item("Reasons", list(s.Reasons))
	d.item("Advisories", list(s.Advisories))
	if q := s.Quorum(); q.Troubled() {
		down := cmp.Or(report.Voters(q.Down), "none seen")
		d.item("Quorum voters down", strings.TrimSpace(fmt.Sprintf("%s, of %s. %s", down, report.Voters(q.Voters), q.Note())))
	}
}

func (d *document) felt(f report.Felt) {
	d.WriteString("\n## What clients felt\n\n")
	if len(f.Rows) > 0 {
		d.table("During", "Without writes", "Without reads", "Without commits", "Worst latency")
		for _, r := range f.Rows {
			d.row(r.During, r.Writes, r.Reads, r.Commits, r.WorstLatency)
		}
		d.WriteString("\n")
	}
	d.WriteString(strings.Join(f.Notes, " ") + "\n")
}

func (d *document) harm(e *Summary) {
	d.WriteString("\n## Harm\n\n")
	d.table("Partitions", "Most at one time")
	d.row("Under-replicated", strconv.Itoa(e.PeakUnderReplicated))
	d.row("Under min ISR (acks=all writes fail)", strconv.Itoa(e.PeakUnderMinISR))
	d.row("Offline (no reads or writes)", strconv.Itoa(e.PeakOffline))
	switch n := len(e.HarmedTopics); {
	case n >= detector.MaxNamedTopics:
		fmt.Fprintf(d, "\nThe first %d topics harmed: %s.\n", n, list(e.HarmedTopics))
	case n > 0:
		fmt.Fprintf(d, "\nTopics harmed: %s.\n", list(e.HarmedTopics))
	}
	if unseen := e.Unseen(); unseen != "" {
		d.WriteString("\n" + unseen + "\n")
	}
}

func (d *document) brokers(s *Summary) {
	d.WriteString("\n## Brokers\n\n")
	if len(s.Parts) == 0 {
		d.WriteString("No broker was seen to leave.\n")
		return
	}
	d.table("Broker", "Rack", "Times down", "Of those, crashes", "Away", "Catching up", "Silent")
	for _, b := range s.Parts {
		d.row(strconv.Itoa(int(b.ID)), text(b.Rack), strconv.Itoa(b.Restarts), strconv.Itoa(b.Crashes),
			span(b.Away.Duration()), span(b.CatchingUp.Duration()), span(b.Silent.Duration()))
	}
}

func (d *document) timeline(s *Summary) {
	d.WriteString("\n## Timeline\n\n")
	if s.Omitted > 0 {
		fmt.Fprintf(d, "Entries left out of the middle of this long event: %d.\n\n", s.Omitted)
	}
	onset := s.Onset.In(d.zone)
	day, zone := onset.Format(time.DateOnly), onset.Format("MST")
	d.table("Time ("+zone+")", "Elapsed", "Change", "What happened")
	for _, entry := range s.Entries {
		at := entry.At
		clock := at.Format(time.TimeOnly)
		if date := at.Format(time.DateOnly); date != day {
			day, clock = date, at.Format(time.DateTime)
		}
		if own := at.Format("MST"); own != zone { // summer time began or ended, or TZ was changed
			clock += " " + own
		}
		d.row(clock, span(at.Sub(onset)), subject(entry), text(entry.Sentence))
	}
}

func subject(entry detector.Entry) string {
	switch {
	case entry.Declaration != "":
		return "declaration " + code(entry.Declaration)
	case entry.Verdict != "":
		return "verdict " + code(entry.Verdict)
	case entry.Broker != nil:
		return fmt.Sprintf("broker %d %s", *entry.Broker, code(entry.State))
	case entry.Advisory != "":
		return "advisory " + code(entry.Advisory)
	}
	return ""
}

func (d *document) item(name, value string) {
	if value != "" {
		fmt.Fprintf(d, "- **%s:** %s\n", name, value)
	}
}

func (d *document) table(columns ...string) {
	d.row(columns...)
	d.WriteString(strings.Repeat("|---", len(columns)) + "|\n")
}

func (d *document) row(cells ...string) {
	d.WriteString("| " + strings.Join(cells, " | ") + " |\n")
}

func (d *document) moment(t time.Time) string { return t.In(d.zone).Format(time.DateTime + " MST") }

func (d *document) after(t, onset time.Time) string {
	return d.moment(t) + ", after " + span(t.Sub(onset))
}

func span(d time.Duration) string { return d.Round(time.Second).String() }

func list[S ~string](names []S) string {
	items := make([]string, len(names))
	for i, name := range names {
		items[i] = code(name)
	}
	return strings.Join(items, ", ")
}

// code sets a name as code, if it is made as Kafka's and our names are.
func code[S ~string](name S) string {
	odd := func(r rune) bool {
		return !isAlphanumeric(r) && !strings.ContainsRune("._-", r)
	}
	if name == "" || strings.ContainsFunc(string(name), odd) {
		return text(string(name))
	}
	return "`" + string(name) + "`"
}

// text keeps what a cluster said from becoming markup, a link or a new line.
func text(s string) string {
	var b strings.Builder
	for i, r := range s {
		startsLink := strings.HasPrefix(s[i:], "://") || r == '.' && strings.HasSuffix(s[:i], "www")
		switch {
		case !unicode.IsPrint(r):
			r = ' '
		case r == '_' && inWord(s, i): // where it emphasises nothing
		case startsLink || strings.ContainsRune("\\`*_[]<>|&~#$@", r):
			b.WriteByte('\\')
		}
		b.WriteRune(r)
	}
	return b.String()
}

func inWord(s string, i int) bool {
	before, _ := utf8.DecodeLastRuneInString(s[:i])
	after, _ := utf8.DecodeRuneInString(s[i+1:])
	return isAlphanumeric(before) && isAlphanumeric(after)
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }
