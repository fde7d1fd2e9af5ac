package report

import (
	"io"
	"time"

	"github.com/rs/zerolog"
)

// Console turns JSON log lines into ones for a person.
func Console(out io.Writer, color bool) io.Writer {
	return zerolog.ConsoleWriter{Out: out, NoColor: !color, TimeFormat: time.TimeOnly, FormatPrepare: escapeMessage}
}

// escapeMessage covers the one field that zerolog prints without quoting.
func escapeMessage(fields map[string]any) error {
	if message, ok := fields[zerolog.MessageFieldName].(string); ok {
		fields[zerolog.MessageFieldName] = Text(message)
	}
	return nil
}
