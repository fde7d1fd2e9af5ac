package main

import (
	"encoding/json"
	"errors"
	"image"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"rollcall/internal/testkit/testtool"
)

// A shipped dashboard is as much of the committed JSON as the tests read.
type shipped struct {
	UID         string
	ID          *int
	Panels      []panel
	Templating  struct{ List []struct{ Name, Type string } }
	Annotations struct {
		List []struct{ Name, Expr, Placement string }
	}
	Links []struct{ Placement string }
}

type panel struct {
	Type, Title, Description string
	GridPos                  struct{ X, Y, W, H int }
	Datasource               struct{ UID string }
	Targets                  []target
	Panels                   []panel
	FieldConfig              struct {
		Defaults struct {
			Unit     string
			Mappings []valueMapping
		}
		Overrides []struct {
			Matcher    struct{ Options string }
			Properties []struct {
				ID    string
				Value json.RawMessage
			}
		}
	}
	Transformations []struct{ Options organizeOptions }
	// JSON is all of it.
	JSON map[string]json.RawMessage `json:"-"`
}

func (p *panel) UnmarshalJSON(content []byte) error {
	type fields panel
	return errors.Join(json.Unmarshal(content, (*fields)(p)), json.Unmarshal(content, &p.JSON))
}

type target struct {
	RefID, Expr, LegendFormat, Format string
	Instant                           bool
}

type valueMapping struct {
	Options map[string]struct{ Text string }
}

func readShipped(t *testing.T, name string) (board shipped) {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("..", name))
	testtool.Must(t, err)
	testtool.Must(t, json.Unmarshal(content, &board))
	return board
}

// visuals includes the panels of collapsed rows, and not the rows themselves.
func (b shipped) visuals() []panel {
	var all []panel
	for _, p := range b.Panels {
		if all = append(all, p.Panels...); p.Type != "row" {
			all = append(all, p)
		}
	}
	return all
}

func (p panel) area() image.Rectangle {
	g := p.GridPos
	return image.Rect(g.X, g.Y, g.X+g.W, g.Y+g.H)
}

func (b shipped) panel(title string) panel {
	all := b.visuals()
	return all[slices.IndexFunc(all, func(p panel) bool { return p.Title == title })]
}

func (p panel) shows(field string) bool {
	for _, step := range p.Transformations {
		if step.Options.ExcludeByName[field] {
			return false
		}
	}
	return true
}

func (p panel) columnTitle(field string) string {
	for _, step := range p.Transformations {
		if title, renamed := step.Options.RenameByName[field]; renamed {
			return title
		}
	}
	return field
}

func (p panel) overridesOf(t *testing.T, column string) (unit string, mappings []valueMapping) {
	t.Helper()
	for _, override := range p.FieldConfig.Overrides {
		for _, property := range override.Properties {
			switch {
			case override.Matcher.Options != column:
			case property.ID == "unit":
				testtool.Must(t, json.Unmarshal(property.Value, &unit))
			case property.ID == "mappings":
				testtool.Must(t, json.Unmarshal(property.Value, &mappings))
			}
		}
	}
	return unit, mappings
}
