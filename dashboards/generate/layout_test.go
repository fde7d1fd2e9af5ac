package main

import (
	"bytes"
	"encoding/json"
	"image"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"rollcall/internal/testkit/testtool"
)

func TestTheCommittedJSONIsCurrent(t *testing.T) {
	files, err := generate()
	testtool.Must(t, err)
	for name, want := range files {
		if got, _ := os.ReadFile(filepath.Join("..", name)); !bytes.Equal(got, want) {
			t.Errorf("%s is out of date: run go generate ./dashboards/...", name)
		}
	}
}

func TestDashboardsCanBeProvisioned(t *testing.T) {
	for name, uid := range map[string]string{"maintenance.json": "rollcall-maintenance", "fleet.json": "rollcall-fleet"} {
		board := readShipped(t, name)
		if board.UID != uid || board.ID != nil {
			t.Errorf("%s has uid %q and id %v", name, board.UID, board.ID)
		}
		if first := board.Templating.List[0]; first.Name != "datasource" || first.Type != "datasource" {
			t.Errorf("%s: the first variable is %+v", name, first)
		}
		for _, p := range board.visuals() {
			if p.Title == "" || p.Description == "" || p.FieldConfig.Defaults.Unit == "" || len(p.Targets) == 0 || p.Datasource.UID != "${datasource}" {
				t.Errorf("%s: %q lacks a title, description, unit, query or the data source", name, p.Title)
			}
		}
	}
}

func TestPanelsFitTheGridAndDoNotOverlap(t *testing.T) {
	grid := image.Rect(0, 0, 24, 1000)
	for _, name := range []string{"maintenance.json", "fleet.json"} {
		board := readShipped(t, name)
		// Grafana makes room for a collapsed row's panels when it is opened.
		groups := [][]panel{board.Panels}
		for _, row := range board.Panels {
			if len(row.Panels) > 0 {
				groups = append(groups, append([]panel{row}, row.Panels...))
			}
		}
		for _, panels := range groups {
			for i, p := range panels {
				if p.area().Empty() || !p.area().In(grid) {
					t.Errorf("%s: %q is at %v", name, p.Title, p.area())
				}
				for _, other := range panels[:i] {
					if p.area().Overlaps(other.area()) {
						t.Errorf("%s: %q overlaps %q", name, p.Title, other.Title)
					}
				}
			}
		}
	}
}

// A screen that is 768 pixels high has room for 16 rows of the grid below Grafana's own bars.
func TestTheFirstScreenHasTheAnswers(t *testing.T) {
	var titles []string
	for _, p := range readShipped(t, "maintenance.json").Panels {
		if p.area().Max.Y <= 16 {
			titles = append(titles, p.Title)
		}
	}
	const want = "Verdict, Roll, Writes, Pages in, Restart alerts, Why, Which broker, Harmed topics, Clients felt, Advisories"
	if got := strings.Join(titles, ", "); got != want {
		t.Errorf("the first screen has %s, want %s", got, want)
	}
}

// kubectl apply copies the chart's ConfigMap into an annotation, which may have 256 KiB.
func TestADashboardFitsAnAnnotation(t *testing.T) {
	const most, restOfConfigMap = 256 << 10, 4 << 10
	for _, name := range []string{"maintenance.json", "fleet.json"} {
		quoted, err := json.Marshal(testtool.ReadFile(t, filepath.Join("..", name)))
		testtool.Must(t, err)
		if len(quoted) > most-restOfConfigMap {
			t.Errorf("%s takes %d bytes", name, len(quoted))
		}
	}
}

func TestLinksAndTogglesAreNotInTheMenu(t *testing.T) {
	for _, name := range []string{"maintenance.json", "fleet.json"} {
		board := readShipped(t, name)
		if len(board.Links) != 1 || board.Links[0].Placement != "" {
			t.Errorf("%s has the links %+v", name, board.Links)
		}
		for _, toggle := range board.Annotations.List {
			if toggle.Placement != "" {
				t.Errorf("%s: %s is %s", name, toggle.Name, toggle.Placement)
			}
		}
	}
}
