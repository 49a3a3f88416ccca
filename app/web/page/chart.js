// The dialog that shows the counts of a flow's zones and lines over time.

import {dateAndTime, duration, fill, isolated, make, makeSvg, openDialog, pathOfInput, phrase, read, request, sleep} from "./common.js";

const MOST_INTERVALS = 48;
const FEWEST_SLOTS = 12;
const SHORTEST_DAY_MS = 23 * 3600 * 1000;
const HEIGHT = 170;
const DATE_WIDTH = 135;
const TIME_WIDTH = 70;
const MARGIN = {
  top: 10,
  bottom: 22,
  left: 40
};

// The intervals of a job are times in its video.
const startOf = (interval) => interval.start_ms ?? Date.parse(interval.start);
const endOf = (interval) => interval.end_ms ?? Date.parse(interval.end);

const timeStyleOf = (interval) => endOf(interval) - startOf(interval) < 60000 ? "medium" : "short";

function labelOf(interval, time) {
  return interval.start ? dateAndTime(time, timeStyleOf(interval)) : duration(time / 1000);
}

function shortLabelOf(interval) {
  if (!interval.start) return labelOf(interval, startOf(interval));
  const style = endOf(interval) - startOf(interval) < SHORTEST_DAY_MS ?
      {timeStyle: timeStyleOf(interval), hourCycle: "h23"} :
      {month: "short", day: "numeric"};
  return new Date(startOf(interval)).toLocaleString(undefined, style);
}

// Labels for the starts of as many intervals as fit between the dates at the axis's ends.
function drawInnerLabels(intervals, x, width) {
  const labels = [];
  let free = MARGIN.left + DATE_WIDTH;
  for (const interval of intervals) {
    const middle = x(startOf(interval));
    if (middle - TIME_WIDTH / 2 < free || middle + TIME_WIDTH / 2 > width - DATE_WIDTH) continue;
    free = middle + TIME_WIDTH / 2;
    labels.push(makeSvg(
        "text", {x: middle, y: HEIGHT - 4, "text-anchor": "middle", class: "time"},
        shortLabelOf(interval)));
  }
  return labels;
}

function seriesOf(interval) {
  return Object.entries(interval.crossings ?? {entered: interval.entered, left: interval.left});
}

// A bar's place is its time, so a time in which the app did not run is a gap.
function drawBars(all, width) {
  const last = all.at(-1);
  const length = endOf(last) - startOf(last);
  const intervals = all.filter((one) => startOf(one) >= endOf(last) - MOST_INTERVALS * length);
  const start = startOf(intervals[0]);
  const end = Math.max(endOf(last), start + FEWEST_SLOTS * length);
  const counts = intervals.flatMap(seriesOf).map(([, count]) => count);
  const top = 2 * Math.ceil(Math.max(1, ...counts) / 2);
  const x = (time) => MARGIN.left + (time - start) / (end - start) * (width - MARGIN.left);
  const y = (count) => MARGIN.top + (1 - count / top) * (HEIGHT - MARGIN.top - MARGIN.bottom);

  const grid = [0, top / 2, top].flatMap(
      (count) =>
          [makeSvg("line", {x1: x(start), x2: width, y1: y(count), y2: y(count)}),
           makeSvg("text", {x: x(start) - 6, y: y(count) + 4, "text-anchor": "end"}, count),
  ]);
  const bars = intervals.flatMap((interval) => seriesOf(interval).map(([name, count], i) => {
    const slot = x(endOf(interval)) - x(startOf(interval));
    const place = {
      x: x(startOf(interval)) + slot * (0.1 + 0.4 * i),
      y: y(count),
      width: slot * 0.4,
      height: y(0) - y(count)
    };
    const tip = `${labelOf(interval, startOf(interval))}: ${count} ${name}`;
    return makeSvg("rect", {...place, class: `series${i}`}, makeSvg("title", {}, tip));
  }));
  return makeSvg("svg", {viewBox: `0 0 ${width} ${HEIGHT}`, role: "img"}, [
    ...grid,
    ...bars,
    ...drawInnerLabels(intervals, x, width),
    makeSvg("text", {x: x(start), y: HEIGHT - 4}, labelOf(last, start)),
    makeSvg("text", {x: width, y: HEIGHT - 4, "text-anchor": "end"}, labelOf(last, end)),
  ]);
}

function drawPlace({zone, line, intervals}, width) {
  const last = intervals.at(-1);
  const keys = seriesOf(last).map(([name], i) => make("span", isolated(name), `key series${i}`));
  const every = make("span", `every ${duration((endOf(last) - startOf(last)) / 1000)}`);
  const caption = make("figcaption", [make("strong", isolated(zone ?? line)), ...keys, every]);
  return make("figure", [caption, drawBars(intervals, width)]);
}

export async function showCounts(flow) {
  const charts = make("div", [], "charts");
  const reset = make("button", "Reset the counts", "writes");
  const content = make("div", [charts, make("div", reset, "actions")]);
  const {dialog, attempt} = openDialog(phrase`Counts of ${flow.input}`, content);
  const path = `${pathOfInput(flow.input)}/counts`;

  async function update() {
    const places = (await read(path)).filter((place) => place.flow === flow.name);
    fill(charts, places.map((place) => drawPlace(place, charts.clientWidth)));
  }
  reset.onclick = () => {
    if (!confirm("Set all counts of this camera to 0? This cannot be undone.")) return;
    attempt(() => request(path, "DELETE"));
  };
  while (dialog.isConnected) {
    await update()
        .then(() => false, () => true)
        .then((failed) => charts.classList.toggle("stale", failed));
    await sleep(2000);
  }
}
