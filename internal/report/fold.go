package report

import (
	"strings"
	"unicode/utf8"
)

// Fold breaks lines between words to fit a terminal, under their own indent.
// It leaves tables alone, and everything where the width is 0.
func Fold(text string, width int) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		body := strings.TrimLeft(line, " -")
		if width == 0 || strings.Contains(body, "  ") {
			out.WriteString(line)
			continue
		}
		indent := len(line) - len(body)
		out.WriteString(line[:indent])
		column := indent
		for word := range strings.FieldsSeq(body) {
			length := utf8.RuneCountInString(word)
			if column > indent && column+1+length > width {
				out.WriteString("\n" + strings.Repeat(" ", indent))
				column = indent
			} else if column > indent {
				out.WriteString(" ")
				column++
			}
			out.WriteString(word)
			column += length
		}
		out.WriteString("\n")
	}
	return out.String()
}
