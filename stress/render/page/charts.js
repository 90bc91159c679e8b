// Draws each figure.chart from the JSON inside it. Dragging zooms every chart; a double click undoes that.
(() => {
  "use strict";
  const palette = ["#2f6fde", "#e8850c", "#1fa187", "#a05cd6", "#8a9a1b", "#e0559c", "#21aed1", "#8c6d52"];
  const colour = (i) => palette[i] ?? `hsl(${(i * 137.5) % 360} 55% 50%)`;
  const themed = (name) => () => getComputedStyle(document.documentElement).getPropertyValue(name);

  const two = (n) => String(Math.floor(n)).padStart(2, "0");
  function clock(seconds) {
    if (seconds < 60) return `${+seconds.toFixed(2)}s`;
    const rest = seconds % 60 ? `${two(seconds % 60)}s` : "";
    if (seconds < 3600) return `${Math.floor(seconds / 60)}m${rest}`;
    return `${Math.floor(seconds / 3600)}h${seconds % 3600 ? `${two((seconds / 60) % 60)}m` : ""}${rest}`;
  }
  const clockSteps = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30]
    .concat([1, 2, 5, 10, 15, 30].map((m) => m * 60), [1, 2, 3, 6, 12, 24, 48, 168, 720].map((h) => h * 3600));

  const wholeSteps = Array.from({ length: 19 }, (_, power) => [1, 2, 5].map((n) => n * 10 ** power)).flat();

  function scaled(value) {
    const power = Math.min(Math.max(Math.floor(Math.log10(Math.abs(value)) / 3), 0), 6);
    return `${+(value / 1000 ** power).toPrecision(4)}${["", "k", "M", "G", "T", "P", "E"][power]}`;
  }

  // A line breaks where nothing was sampled, as between two phases of one workload. Thinning leaves
  // gaps of up to 1/64 of the series, which are no such pause.
  function withGaps({ seconds, values }) {
    const steps = seconds.slice(1).map((t, i) => t - seconds[i]).sort((a, b) => a - b);
    const pause = Math.max(5 * steps[steps.length >> 1], (seconds.at(-1) - seconds[0]) / 60);
    const xs = [], ys = [];
    seconds.forEach((t, i) => {
      if (t - seconds[i - 1] > pause) xs.push((t + seconds[i - 1]) / 2), ys.push(null);
      xs.push(t), ys.push(values[i]);
    });
    return [xs, ys];
  }

  function drawMarks(plot, marks) {
    const { ctx, bbox, scales } = plot;
    ctx.save();
    ctx.strokeStyle = themed("--bad")();
    ctx.lineWidth = devicePixelRatio;
    ctx.setLineDash([4, 4]);
    ctx.beginPath();
    for (const t of marks.filter((t) => t >= scales.x.min && t <= scales.x.max)) {
      const x = plot.valToPos(t, "x", true);
      ctx.moveTo(x, bbox.top);
      ctx.lineTo(x, bbox.top + bbox.height);
    }
    ctx.stroke();
    ctx.restore();
  }

  // Every other phase is shaded, and each is named above the plot if its name fits there.
  function drawPhases(plot, { phases, end }) {
    const { ctx, bbox, scales } = plot;
    const position = (t) => plot.valToPos(Math.min(Math.max(t, scales.x.min), scales.x.max), "x", true);
    ctx.save();
    ctx.font = `${11 * devicePixelRatio}px system-ui, sans-serif`;
    ctx.textAlign = "center";
    ctx.textBaseline = "bottom";
    phases.forEach((phase, i) => {
      const left = position(phase.start);
      const width = position(phases[i + 1]?.start ?? end) - left;
      if (i % 2 === 1) {
        ctx.fillStyle = themed("--band")();
        ctx.fillRect(left, bbox.top, width, bbox.height);
      }
      if (ctx.measureText(phase.name).width < width) {
        ctx.fillStyle = themed("--faint")();
        ctx.fillText(phase.name, left + width / 2, bbox.top - 3 * devicePixelRatio);
      }
    });
    ctx.restore();
  }

  function draw(figure) {
    const chart = JSON.parse(figure.querySelector("script").textContent);
    const rate = chart.unit.endsWith("/s");
    const format = rate ? scaled : (value) => `${+value.toPrecision(6)}`;
    const axis = { stroke: themed("--faint"), grid: { stroke: themed("--rule"), width: 1 }, ticks: { show: false } };
    const size = () => ({ width: figure.querySelector("figcaption").clientWidth, height: 210 });
    const lines = chart.lines.map(chart.steps ? (line) => [line.seconds, line.values] : withGaps);
    // Without this mode a line's gap reaches only as far as the nearest sample of any other line.
    const expandGaps = 2;
    const data = uPlot.join(lines, lines.map(() => [expandGaps, expandGaps]));
    const [first, last] = [data[0][0], data[0].at(-1)];
    const plot = new uPlot({
      ...size(),
      padding: [18, 14, 0, 0],
      cursor: { y: false, sync: { key: "run", setSeries: false }, hover: { skip: [undefined] }, focus: { prox: 12 } },
      focus: { alpha: 0.25 },
      scales: {
        // Unzoomed, every chart spans the whole run, so that they line up.
        x: { time: false, range: (_, min, max) => (first === last || (min === first && max === last) ? [0, Math.max(chart.end, last)] : [min, max]) },
        y: { range: (_, min, max) => (min === null ? [0, 1] : rate || min === 0 ? [0, max * 1.08 || 1] : uPlot.rangeNum(min, max, 0.1, true)) },
      },
      axes: [
        { ...axis, size: 26, space: 70, incrs: clockSteps, values: (_, ticks) => ticks.map(clock) },
        { ...axis, size: 52, ...(chart.steps && { incrs: wholeSteps }), values: (_, ticks) => ticks.map(format) },
      ],
      series: [
        { label: "time", value: (_, t) => (t == null ? "" : clock(t)) },
        ...chart.lines.map((line) => ({
          label: line.label,
          stroke: colour(line.colour),
          width: 1.25,
          paths: chart.steps ? uPlot.paths.stepped({ align: 1 }) : uPlot.paths.linear(),
          points: { show: line.values.length < 40, size: 4, fill: colour(line.colour) },
          value: (_, value) => (value == null ? "" : format(value)),
        })),
      ],
      legend: { markers: { width: 0, fill: (_, i) => colour(chart.lines[i - 1]?.colour) } },
      hooks: {
        drawClear: [(plot) => chart.phases && drawPhases(plot, chart)],
        draw: [(plot) => drawMarks(plot, chart.marks ?? [])],
      },
    }, data, figure);
    new ResizeObserver(() => size().width === plot.width || plot.setSize(size())).observe(figure);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => plot.redraw(false));
  }

  // One chart to a task, so that the verdict is on screen before a long run's charts are.
  for (const figure of document.querySelectorAll("figure.chart")) setTimeout(draw, 0, figure);
})();
