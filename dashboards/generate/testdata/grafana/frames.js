// Turns Prometheus's answers into what a panel is given, as Grafana's data source and query runner do.
const data = require('@grafana/data');

data.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(data.standardTransformers))].map((t) => ({ id: t.id, name: t.name, transformation: () => t })),
);

// Grafana's application registers these options; its packages do not.
const standardOptions = ['unit', 'decimals', 'noValue', 'color', 'mappings', 'links'];
const customOptions = ['width', 'minWidth', 'align', 'cellOptions', 'wrapText', 'wrapHeaderText'];
const option = (id, path, isCustom) => ({ id, name: id, path, isCustom, process: (value) => value, shouldApply: () => true });
const fieldConfigRegistry = new data.FieldConfigOptionsRegistry(() => [
  ...standardOptions.map((name) => option(name, name, false)),
  ...customOptions.map((name) => option(`custom.${name}`, name, true)),
]);

const field = (name, type, values, config = {}) => ({ name, type, values, config });
const times = (samples) => field('Time', 'time', samples.map((s) => s.value[0] * 1000));
const figures = (name, samples, config) => field(name, 'number', samples.map((s) => Number(s.value[1])), config);

function seriesFrames({ refId, legendFormat }, samples) {
  return samples.map((sample) => {
    const displayNameFromDS = legendFormat.replace(/\{\{(\w+)\}\}/g, (_, label) => sample.metric[label] ?? '');
    return { refId, length: 1, fields: [times([sample]), figures('Value', [sample], { displayNameFromDS })] };
  });
}

function tableFrame({ refId }, samples, valueName) {
  const labels = [...new Set(samples.flatMap((s) => Object.keys(s.metric).sort()))];
  const columns = labels.map((label) => field(label, 'string', samples.map((s) => s.metric[label] ?? '')));
  return { refId, length: samples.length, fields: [times(samples), ...columns, figures(valueName, samples)] };
}

async function frames(panel, answers, theme) {
  const answered = panel.targets.flatMap((target, i) => {
    const samples = answers[i] ?? [];
    if (target.format !== 'table' || samples.length === 0) {
      return seriesFrames(target, samples);
    }
    return tableFrame(target, samples, panel.targets.length > 1 ? `Value #${target.refId}` : 'Value');
  });
  const transformed = await new Promise((next, error) =>
    data.transformDataFrame(panel.transformations ?? [], answered).subscribe({ next, error }),
  );
  const fieldConfig = { overrides: [], ...panel.fieldConfig };
  return data.applyFieldOverrides({ data: transformed, fieldConfig, fieldConfigRegistry, theme, replaceVariables: (text) => text });
}

module.exports = { frames };
