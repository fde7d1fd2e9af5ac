package main

import (
	"github.com/grafana/grafana-foundation-sdk/go/common"
	"github.com/grafana/grafana-foundation-sdk/go/dashboard"
)

const (
	maintenanceUID = "rollcall-maintenance"
	fleetUID       = "rollcall-fleet"
)

type boardBuilder = dashboard.DashboardBuilder //nolint:staticcheck // its successor's JSON needs Grafana 12

func newBoard(uid, title, description string) *boardBuilder {
	//nolint:staticcheck // likewise
	return dashboard.NewDashboardBuilder(title).
		Uid(uid).
		Description(description).
		Tags([]string{"kafka", "rollcall"}).
		Readonly().
		Refresh("10s").
		Time("now-1h", "now").
		Timezone(common.TimeZoneBrowser).
		Tooltip(dashboard.DashboardCursorSyncCrosshair).
		Link(dashboard.NewDashboardLinkBuilder("rollcall").
			Type(dashboard.DashboardLinkTypeDashboards).Tags([]string{"rollcall"}).KeepTime(true).IncludeVars(true)).
		WithVariable(dashboard.NewDatasourceVariableBuilder("datasource").Label("Data source").Type("prometheus"))
}

func datasource() common.DataSourceRef {
	return common.DataSourceRef{Type: new("prometheus"), Uid: new("${datasource}")}
}

func labelVariable(label, title, selector string) *dashboard.QueryVariableBuilder {
	query := "label_values(" + selector + ", " + label + ")"
	return dashboard.NewQueryVariableBuilder(label).
		Label(title).
		Datasource(datasource()).
		Query(dashboard.StringOrMap{String: &query}).
		Definition(query).
		Refresh(dashboard.VariableRefreshOnTimeRangeChanged).
		Sort(dashboard.VariableSortAlphabeticalAsc)
}

// shading marks the times at which expr is above zero.
func shading(name, color, expr, title string) *dashboard.AnnotationQueryBuilder {
	return dashboard.NewAnnotationQueryBuilder().
		Name(name).Datasource(datasource()).Enable(true).IconColor(color).Expr(expr).Step("15s").TitleFormat(title)
}

// showControls undoes the SDK's default, which hides links and annotation toggles in a drop-down menu.
func showControls(links []dashboard.DashboardLink, toggles []dashboard.AnnotationQuery) {
	for i := range links {
		links[i].Placement = nil
	}
	for i := range toggles {
		toggles[i].Placement = nil
	}
}

// numberPanels gives each panel the id that links to it use.
func numberPanels(panels []dashboard.PanelOrRowPanel) {
	var last uint32
	next := func() uint32 { last++; return last }
	for _, p := range panels {
		if p.Panel != nil {
			p.Panel.Id = new(next())
			continue
		}
		p.RowPanel.Id = next()
		for i := range p.RowPanel.Panels {
			p.RowPanel.Panels[i].Id = new(next())
		}
	}
}
