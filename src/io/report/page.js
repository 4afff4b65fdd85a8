
// Builds the page from the JSON in #content, with Chart.js. Text is only ever set through textContent.
(() => {
  "use strict";
  // Okabe and Ito's colours, which colour-blind readers can tell apart.
  const palette = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#f0e442"];
  const day = 864e5;

  function append(parent, tag, text = "") {
    const element = parent.appendChild(document.createElement(tag));
    element.textContent = text;
    return element;
  }

  const numberText = (value, digits) => {
    const rounded = Number(value.toPrecision(digits)), size = Math.abs(rounded);
    return size >= 1e10 || (size > 0 && size < 1e-4) ? rounded.toExponential() : String(rounded);
  };
  const dateText = (days) => {
    const date = new Date(Math.round(days * day));
    return isNaN(date) ? String(days) : date.toISOString().replace(/(T00:00)?:00\.000Z|\.000Z|Z/, "").replace("T", " ");
  };

  // Ticks on the first of a month, when the axis is long enough for that.
  function monthTicks(axis) {
    const wanted = (axis.max - axis.min) / 30.44 / 7;
    const step = [1, 2, 3, 6, 12, 24, 60, 120, 240, 600, 1200, 6000].find((months) => months >= wanted);
    if (wanted < 0.5 || !step) return;
    const start = new Date(axis.min * day);
    const dayOf = (month) => new Date(0).setUTCFullYear(0, month, 1) / day;
    axis.ticks = [];
    let month = Math.floor((start.getUTCFullYear() * 12 + start.getUTCMonth()) / step) * step;
    for (; dayOf(month) <= axis.max; month += step) {
      if (dayOf(month) >= axis.min) axis.ticks.push({value: dayOf(month)});
    }
  }

  function datasetsOf(series, look) {
    const {colour, alone} = look;
    const of = (values, own) => ({
      label: series.name, data: series.x.map((x, i) => ({x, y: values[i]})), showLine: true,
      borderColor: colour, backgroundColor: colour, borderWidth: 0, pointRadius: 0, pointHitRadius: 4, ...own,
    });
    const count = series.x.length;
    switch (series.style) {
      case "line":
        return [of(series.y, {borderWidth: count > 400 || look.faint ? 0.8 : 1.6, pointRadius: count <= (alone ? 40 : 1) ? 2 : 0})];
      case "points":
        return [of(series.y, {
          showLine: false, pointRadius: count > 400 ? 1.5 : 2.2, backgroundColor: colour + (alone ? "90" : "c0"),
        })];
      case "histogram":
        return [of(series.y, {stepped: "before", fill: "origin", borderWidth: 1, backgroundColor: colour + "60"})];
      case "intervals": {
        const data = series.x.flatMap((x, i) => [{x, y: series.y[i]}, {x, y: series.upper[i]}, {x, y: null}]);
        return [of([], {data, borderWidth: look.strokeWidth})];
      }
      default:
        return [of(series.upper, {fill: "+1", backgroundColor: colour + "30"}), of(series.y, {})];
    }
  }

  const axis = (label, ticks) => ({
    title: {display: label !== "", text: label}, grid: {color: "#eeeeee"}, ticks: {maxRotation: 0, ...ticks},
  });
  const xText = (plot, x, digits) => plot.xNames[x] ?? (plot.dates ? dateText(x) : numberText(x, digits));

  // With `tight`, the axis ends where the data do.
  function xAxis(plot, tight) {
    if (plot.xNames.length > 0) {
      const ticks = {callback: (x) => plot.xNames[x], maxRotation: 90, autoSkip: plot.xNames.length > 80, font: {size: 10}};
      return {
        ...axis(plot.xLabel, ticks), min: -1, max: plot.xNames.length, grid: {display: false},
        afterBuildTicks: (scale) => (scale.ticks = plot.xNames.map((_, value) => ({value}))),
      };
    }
    const whole = !plot.dates && plot.series.every((series) => series.x.every(Number.isInteger));
    const maxTicksLimit = plot.perRow > 2 ? 8 : 11;
    return {
      ...axis(plot.xLabel, {callback: (x) => xText(plot, x, 12), maxTicksLimit, precision: whole ? 0 : undefined}),
      afterBuildTicks(scale) {
        const {min, max} = scale.getMinMax(true);
        if (min < max && (plot.dates || tight)) Object.assign(scale, {min, max});
        scale.ticks = scale.ticks.filter(({value}) => value >= scale.min && value <= scale.max);
        if (plot.dates) monthTicks(scale);
      },
    };
  }

  // Maps values to shares of the colour bar and back. Positive values that span orders of magnitude, as counts in towns
  // of different sizes do, get a scale that is logarithmic but for small values.
  function colourScale(plot) {
    const sorted = Float64Array.from(plot.series.flatMap((row) => row.y.filter((y) => y !== null))).sort();
    const [low, high] = [sorted[0] ?? 0, sorted.at(-1) ?? 0], positive = sorted.filter((y) => y > 0);
    const skewed = low >= 0 && high > 30 * positive[positive.length >> 1];
    const unit = skewed ? Math.max(positive[Math.floor(positive.length / 10)], high / 1e5) : 1;
    const [warp, unwarp] = skewed ? [Math.asinh, Math.sinh] : [(y) => y, (y) => y];
    const from = warp(low / unit), span = warp(high / unit) - from;
    return {shareOf: (y) => (warp(y / unit) - from) / (span || 1), valueAt: (share) => unit * unwarp(from + share * span)};
  }

  // From pale yellow through green to dark blue, darker at every step so that it also reads in grey.
  const heatColour = (share) => `hsl(${55 + 180 * share}, ${85 - 25 * share}%, ${90 - 72 * share}%)`;

  function drawHeatMap(frame, plot) {
    const rows = plot.series, scale = colourScale(plot), named = rows.length <= 100;
    frame.style.height = 70 + (named ? 13 * rows.length : Math.min(Math.max(rows.length, 700), 8000)) + "px";
    // A cell reaches half way to each neighbour.
    const edge = (x, i) => ((x[i - 1] ?? x[0]) + (x[i] ?? x.at(-1))) / 2;
    function paint({ctx, chartArea: area, scales: {x, y}}) {
      rows.forEach((row, r) => {
        const top = Math.round(y.getPixelForValue(r - 0.5)), bottom = Math.round(y.getPixelForValue(r + 0.5));
        row.y.forEach((value, i) => {
          if (value === null) return;
          const [left, right] = [i, i + 1].map((k) => Math.round(x.getPixelForValue(edge(row.x, k))));
          ctx.fillStyle = heatColour(scale.shareOf(value));
          ctx.fillRect(left, top, Math.max(right - left, 1), Math.max(bottom - top, 1));
        });
      });
      const height = Math.min(area.height, 240);
      for (let k = 0; k <= height; ++k) {
        ctx.fillStyle = heatColour(1 - k / height);
        ctx.fillRect(area.right + 16, Math.round(area.top) + k, 14, 1);
      }
      Object.assign(ctx, {fillStyle: "#666666", textAlign: "left", textBaseline: "middle", font: "12px sans-serif"});
      const extra = Math.log10(Math.abs(scale.valueAt(1)) / (scale.valueAt(1) - scale.valueAt(0)));
      const digits = 3 + (extra > 0 ? Math.min(Math.floor(extra), 8) : 0);
      for (const share of [0, 0.25, 0.5, 0.75, 1]) {
        ctx.fillText(numberText(scale.valueAt(share), digits), area.right + 35, area.top + (1 - share) * height);
      }
    }
    function describe({x, y}, _, {scales, canvas}) {
      const row = rows[Math.round(scales.y.getValueForPixel(y))], at = scales.x.getValueForPixel(x);
      const i = row ? row.x.findIndex((_, k) => edge(row.x, k) <= at && at <= edge(row.x, k + 1)) : -1;
      canvas.title = i < 0 || row.y[i] === null ? "" : `${row.name} (${xText(plot, row.x[i], 8)}, ${numberText(row.y[i], 6)})`;
    }
    const ends = rows.flatMap((row) => [{x: row.x[0], y: 0}, {x: row.x.at(-1), y: 0}]);
    new Chart(append(frame, "canvas"), {
      type: "scatter",
      data: {datasets: [{data: ends, pointRadius: 0, pointHoverRadius: 0}]},
      plugins: [{id: "cells", afterDatasetsDraw: paint}],
      options: {
        animation: false, maintainAspectRatio: false, onHover: describe, layout: {padding: {right: 100, top: 8}},
        plugins: {legend: {display: false}, tooltip: {enabled: false}},
        scales: {
          x: xAxis(plot, true),
          y: {
            ...axis(plot.yLabel, {callback: (r) => rows[r]?.name, autoSkip: !named, font: {size: 11}}),
            min: -0.5, max: rows.length - 0.5, reverse: true, grid: {display: false},
            afterBuildTicks: (own) => (own.ticks = rows.map((_, value) => ({value}))),
          },
        },
      },
    });
  }

  // Data are black. Single paths that go with a band are grey, so that the band stays the first thing seen.
  function looksOf(plot) {
    const all = plot.series, count = (test) => all.filter(test).length;
    const alone = count((series) => series.style !== all[0].style) === 0;
    const firstBand = all.findIndex((series) => series.style === "band");
    const isFaint = (series) => series.style === "line" && all.indexOf(series) < firstBand;
    const isData = (series) => series.style === "points" && !alone;
    const names = [...new Set(all.filter((series) => !isFaint(series) && !isData(series)).map((series) => series.name))];
    let strokes = 0;
    return all.map((series) => {
      const faint = isFaint(series), stroke = series.style === "intervals";
      const own = palette[stroke ? 0 : names.indexOf(series.name) % palette.length];
      return {alone, faint, colour: faint ? "#bbbbbb" : isData(series) ? "#222222" : own, strokeWidth: stroke ? 1.2 + 2.6 * strokes++ : 0};
    });
  }

  function draw(parent, plot) {
    const figure = append(parent, "figure"), heat = plot.series[0]?.style === "heat";
    figure.style.width = 100 / plot.perRow + "%";
    append(append(figure, "figcaption", plot.title), "span", plot.subtitle);
    const frame = append(figure, "div");
    if (heat) return drawHeatMap(frame, plot);
    frame.style.height = plot.perRow === 1 ? "290px" : "210px";

    const names = [...new Set(plot.series.map((series) => series.name))], looks = looksOf(plot);
    // Chart.js draws its first dataset on top.
    const datasets = plot.series.map((series, k) => datasetsOf(series, looks[k])).reverse().flat();
    const dotsAtEnds = plot.series.every((series) => series.style === "points") ||
      plot.series.some((series) => series.style === "intervals");
    const isPowerOfTen = (y) => /^1(\.0*)?e/.test(y.toExponential(6));

    new Chart(append(frame, "canvas"), {
      type: "scatter",
      data: {datasets},
      options: {
        animation: false,
        maintainAspectRatio: false,
        scales: {
          x: xAxis(plot, !dotsAtEnds),
          y: {
            ...axis(plot.yLabel, {callback: (y) => (plot.logY && !isPowerOfTen(y) ? null : numberText(y, 12))}),
            type: plot.logY ? "logarithmic" : "linear",
          },
        },
        plugins: {
          legend: {
            display: names.some(Boolean) && names.length <= 10, align: "end", reverse: true, onClick: null,
            labels: {
              boxWidth: 12,
              filter: (item) =>
                item.text !== "" && datasets.findIndex((other) => other.label === item.text) === item.datasetIndex,
            },
          },
          tooltip: {
            callbacks: {label: ({dataset, raw}) => `${dataset.label} (${xText(plot, raw.x, 8)}, ${numberText(raw.y, 6)})`},
          },
        },
      },
    });
  }

  function addTable(rows) {
    const box = append(document.body, "div"), table = append(box, "table");
    box.className = "table";
    const isNumber = (cell) => /^(-?[\d.]+(e[-+]?\d+)?|NA|-?Inf)$/.test(cell);
    const numeric = (rows[0] ?? []).map((_, k) => k > 0 && rows.slice(1).every((cells) => isNumber(cells[k])));
    rows.forEach((cells, index) => {
      const line = append(table, "tr");
      cells.forEach((cell, k) => append(line, index === 0 ? "th" : "td", cell).classList.toggle("number", !!numeric[k]));
    });
  }

  function addFigures(figures) {
    const list = append(document.body, "dl");
    for (const [name, text] of figures) {
      const item = append(list, "div");
      append(item, "dt", name);
      append(item, "dd", text);
    }
  }

  // Starts a run of plots like this one, and returns the function that adds each. Folded ones wait until opened.
  function startPlots({fold}) {
    const parent = fold ? append(document.body, "details") : document.body, waiting = [];
    if (fold) append(parent, "summary", fold);
    const row = append(parent, "div");
    row.className = "plots";
    if (!fold) return (plot) => draw(row, plot);
    parent.addEventListener("toggle", () => waiting.splice(0).forEach((plot) => draw(row, plot)));
    return (plot) => waiting.push(plot);
  }

  const content = JSON.parse(document.getElementById("content").textContent);
  document.title = append(document.body, "h1", content.title).textContent;
  let addPlot, last;
  for (const {plot, table, figures, tag, text} of content.blocks) {
    if (plot) {
      if (plot.perRow !== last?.perRow || plot.fold !== last.fold) addPlot = startPlots(plot);
      addPlot(plot);
    } else if (table) {
      addTable(table);
    } else if (figures) {
      addFigures(figures);
    } else {
      append(document.body, tag, text);
    }
    last = plot;
  }
  document.body.dataset.drawn = Object.keys(Chart.instances).length;
})();
