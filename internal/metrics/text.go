package metrics

import (
	"strconv"
	"strings"
)

// rollcall writes the text format of its own series itself: by way of expfmt's
// structures, which it checks name by name, a fleet's page takes thrice the CPU.

var (
	helpEscaper  = strings.NewReplacer(`\`, `\\`, "\n", `\n`)
	valueEscaper = strings.NewReplacer(`\`, `\\`, "\n", `\n`, `"`, `\"`)
)

func textHeader(f *family) string {
	return "# HELP " + f.name + " " + helpEscaper.Replace(f.help) + "\n# TYPE " + f.name + " " + strings.ToLower(f.kind.String()) + "\n"
}

// appendLabel ends with a comma.
func appendLabel(line []byte, name, value string) []byte {
	line = append(append(line, name...), `="`...)
	return append(append(line, valueEscaper.Replace(value)...), `",`...)
}

// appendSeries merges the cluster's labels with the family's, in order of name.
func appendSeries(line []byte, f *sortedFamily, c *Cluster, value float64, labelValues []string) []byte {
	line = append(append(line, f.name...), '{')
	bare, next := len(line), 0
	for _, i := range f.order {
		for ; next < len(c.labels) && *c.labels[next].Name < f.labels[i]; next++ {
			line = append(line, c.labelTexts[next]...)
		}
		if labelValues[i] != "" || !f.sparse {
			line = appendLabel(line, f.labels[i], legible(labelValues[i]))
		}
	}
	for _, text := range c.labelTexts[next:] {
		line = append(line, text...)
	}
	if len(line) == bare {
		line = line[:bare-1]
	} else {
		line[len(line)-1] = '}'
	}
	switch value {
	case 0:
		return append(line, " 0\n"...)
	case 1:
		return append(line, " 1\n"...)
	default:
		return append(strconv.AppendFloat(append(line, ' '), value, 'g', -1, 64), '\n')
	}
}
