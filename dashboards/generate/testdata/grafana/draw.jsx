// Draws tiles and tables with Grafana's own components, on its grid. drawing_test.go calls window.draw.
// The packages are loaded with require, so that all share one copy of each registry.
const React = require('react');
const { flushSync } = require('react-dom');
const { createRoot } = require('react-dom/client');
const data = require('@grafana/data');
const ui = require('@grafana/ui');
const { TableNG } = require('@grafana/ui/unstable');
require('@fontsource/inter/latin-400.css');
require('@fontsource/inter/latin-500.css');
const { frames } = require('./frames');
const { measure } = require('./measure');

const grid = { columns: 24, rowHeight: 30, gap: 8 };
const theme = data.createTheme({ colors: { mode: 'dark' } });

function Stat({ panel: { options, fieldConfig }, series, width, height }) {
  const getValues = () =>
    data.getFieldDisplayValues({ data: series, fieldConfig, reduceOptions: options.reduceOptions, theme, replaceVariables: (text) => text });
  const renderValue = ({ value, ...cell }) => (
    <ui.BigValue
      {...cell} value={value.display} theme={theme} text={options.text} textMode={options.textMode}
      colorMode={options.colorMode} graphMode={options.graphMode} justifyMode={options.justifyMode} disableWideLayout={!options.wideLayout}
    />
  );
  return (
    <ui.VizRepeater
      getValues={getValues} getAlignmentFactors={data.getDisplayValueAlignmentFactors} renderValue={renderValue}
      width={width} height={height} source={series} renderCounter={0} itemSpacing={3} autoGrid orientation={options.orientation}
    />
  );
}

function Table({ panel: { options, fieldConfig }, series, width, height }) {
  if (series.length === 0) {
    return fieldConfig.defaults.noValue;
  }
  data.cacheFieldDisplayNames(series);
  return (
    <TableNG data={series[0]} width={width} height={height} noHeader={!options.showHeader} cellHeight={options.cellHeight} enableVirtualization={false} />
  );
}

function Panel({ panel, series, boardWidth }) {
  const { x, y, w, h } = panel.gridPos;
  const column = (boardWidth + grid.gap) / grid.columns;
  const row = grid.rowHeight + grid.gap;
  const Content = { stat: Stat, table: Table }[panel.type];
  return (
    <div className="panel" style={{ position: 'absolute', left: Math.round(x * column), top: y * row }}>
      <ui.PanelChrome
        title={panel.title} description={panel.description} padding={panel.type === 'stat' ? 'none' : 'md'}
        width={Math.round(w * column) - grid.gap} height={h * row - grid.gap}
      >
        {(width, height) => <Content panel={panel} series={series} width={width} height={height} />}
      </ui.PanelChrome>
    </div>
  );
}

const nextFrame = () => new Promise((resolve) => requestAnimationFrame(resolve));
let root;

// draw takes [{panel, answers}], and gives each panel's text.
window.draw = async (panels, boardWidth) => {
  await Promise.all([400, 500].map((weight) => document.fonts.load(`${weight} 14px Inter`)));
  const series = await Promise.all(panels.map(({ panel, answers }) => frames(panel, answers, theme)));
  const { colors, typography } = theme;
  const { fontFamily, fontSize, lineHeight, letterSpacing } = typography.body;
  Object.assign(document.body.style, { background: colors.background.canvas, color: colors.text.primary, fontFamily, fontSize, lineHeight, letterSpacing });
  root?.unmount();
  root = createRoot(document.getElementById('board'));
  flushSync(() =>
    root.render(
      <data.ThemeContext.Provider value={theme}>
        {panels.map(({ panel }, i) => <Panel key={i} panel={panel} series={series[i]} boardWidth={boardWidth} />)}
      </data.ThemeContext.Provider>,
    ),
  );
  // A table measures itself, and is then drawn again.
  for (let before = ''; before !== document.body.innerHTML; ) {
    before = document.body.innerHTML;
    await nextFrame();
    await nextFrame();
  }
  return [...document.querySelectorAll('.panel')].map(measure);
};
