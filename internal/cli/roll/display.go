package roll

import (
	"fmt"
	"io"
	"strings"
	"time"

	"rollcall/internal/report"
)

const (
	reminderInterval = 15 * time.Second
	eraseLine        = "\r\x1b[K"
)

// A Display shows what has happened as lines that stay. What is going on is one
// line that a terminal rewrites, and in a log a line at each change.
type Display struct {
	out   io.Writer
	width int
	// shared is set while the command may be using the terminal, whose prompt must not be erased.
	shared    bool
	rewriting bool
	stage     string
	shown     time.Time
	said      map[string]bool
}

// NewDisplay takes the width of the terminal, or 0 for a log.
func NewDisplay(out io.Writer, width int) *Display {
	return &Display{out: out, width: width, said: map[string]bool{}}
}

func (d *Display) say(format string, args ...any) {
	d.clear()
	d.shown = time.Now()
	fmt.Fprintln(d.out, d.shown.Format(time.TimeOnly), report.Text(fmt.Sprintf(format, args...)))
}

func (d *Display) sayOnce(line string) {
	if !d.said[line] {
		d.said[line] = true
		d.say("%s", line)
	}
}

func (d *Display) status(stage, line string) {
	changed := stage != d.stage
	d.stage = stage
	switch {
	case d.width > 0 && !d.shared:
		runes := []rune(report.Text(line))
		fmt.Fprint(d.out, eraseLine+string(runes[:min(len(runes), d.width-1)])) // a line that wrapped could not be erased
		d.rewriting = true
	case changed || time.Since(d.shown) >= reminderInterval:
		d.say("%s", line)
	}
}

func (d *Display) clear() {
	if d.rewriting {
		fmt.Fprint(d.out, eraseLine)
		d.rewriting = false
	}
}

func capital(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
