// The dialog in which zones, lines and areas to ignore are drawn on the live picture.

import {copyOf, makeSvg, openDialog, pathOfInput, phrase, play, read, request} from "./common.js";

// By the input's key.
const NOUNS = {
  zones: "zone",
  lines: "line",
  ignore: "area"
};
// In pixels of the screen.
const REACH = 14;

const clamp = (value, least = 0, most = 1) => Math.min(most, Math.max(least, value));

// A shape's `points` are shares of the frame. What is `written` is kept until they are moved.
function shapesIn(input, flow) {
  return Object.keys(NOUNS).flatMap((kind) => {
    const entries = input[kind] instanceof Object ? Object.entries(input[kind]) : [];
    return entries.map(([name, written]) => {
      const points = (written.points ?? written).map((point) => point.map(Number));
      const [width, height] = flow.drawn_on[kind]?.[name] ?? [flow.width, flow.height];
      const areShares = points.flat().every((value) => value >= 0 && value <= 1);
      return {
        kind,
        name,
        written,
        points: areShares ? points : points.map(([x, y]) => [x / width, y / height])
      };
    });
  });
}

function valueOf({written, points, isMoved}) {
  if (!isMoved) return written;
  const shares = points.map((point) => point.map((value) => Number(clamp(value).toFixed(4))));
  return written?.points ? {...written, points: shares} : shares;
}

// The value of each key that has a shape.
function keysOf(shapes) {
  const keys = {};
  for (const shape of shapes) {
    if (Object.hasOwn(keys[shape.kind] ?? {}, shape.name))
      throw new Error(`Two ${NOUNS[shape.kind]}s are called "${shape.name}". Rename one.`);
    keys[shape.kind] = {...keys[shape.kind], [shape.name]: valueOf(shape)};
  }
  return keys;
}

function flowYaml(value) {
  if (Array.isArray(value)) return `[${value.map(flowYaml).join(", ")}]`;
  if (value instanceof Object)
    return `{${Object.entries(value).map((entry) => entry.map(flowYaml).join(": ")).join(", ")}}`;
  return /^(?!null$)[a-z][\w-]*$/i.test(value) ? `${value}` : JSON.stringify(value);
}

// Indented to stand in an input.
function yamlOf(shapes) {
  return Object.entries(keysOf(shapes))
      .flatMap(
          ([kind, named]) =>
              [`    ${kind}:\n`,
               ...Object.entries(named).map(
                   ([name, value]) => `      ${flowYaml(name)}: ${flowYaml(value)}\n`)])
      .join("");
}

class Editor {
  shapes = [];
  selected = null;
  note = "";
  // Whether the selected shape is new, and still takes corners.
  isDrawing = false;
  // What is done with the pointer's place while it is down, and when it is lifted.
  drag = null;

  constructor(dialog) {
    this.find = (selector) => dialog.querySelector(selector);
    this.svg = this.find("svg");
    for (const button of dialog.querySelectorAll("[data-kind]"))
      button.onclick = () => this.begin(button.dataset.kind);
    this.svg.onpointerdown = (event) => event.isPrimary && this.press(event);
    this.svg.onpointermove = (event) => event.isPrimary && this.follow(event, this.drag?.move);
    this.svg.onpointerup = this.svg.onpointercancel = (event) => {
      this.follow(event, this.drag?.lift);
      this.drag = null;
    };
    this.find(".shape-name").oninput = ({target}) => {
      this.selected.name = target.value.trim();
      this.draw();
    };
    this.find(".delete").onclick = () => {
      this.shapes = this.shapes.filter((shape) => shape !== this.selected);
      this.select(null);
    };
    new ResizeObserver(() => this.draw()).observe(this.svg);
  }

  // A new shape that has too few corners is dropped.
  select(shape) {
    this.shapes =
        this.shapes.filter(({kind, points}) => points.length >= (kind === "lines" ? 2 : 3));
    this.selected = shape;
    this.isDrawing = false;
    this.find(".shape-name").value = shape?.name ?? "";
    this.draw();
  }

  begin(kind) {
    this.select(null);
    let number = 1;
    const isTaken = ({name}) => name === `${NOUNS[kind]}${number}`;
    while (this.shapes.some(isTaken)) number++;
    this.select({kind, name: `${NOUNS[kind]}${number}`, points: [], isMoved: true});
    this.shapes.push(this.selected);
    this.isDrawing = true;
    this.draw();
  }

  placeOf({clientX, clientY}) {
    const {left, top, width, height} = this.svg.getBoundingClientRect();
    return [clamp((clientX - left) / width), clamp((clientY - top) / height)];
  }

  onScreen([x, y]) {
    return [x * this.svg.clientWidth, y * this.svg.clientHeight];
  }

  areNear([ax, ay], [bx, by], reach = REACH) {
    return Math.hypot(...this.onScreen([ax - bx, ay - by])) < reach;
  }

  follow(event, action) {
    if (!action) return;
    action(this.placeOf(event));
    this.draw();
  }

  press(event) {
    const place = this.placeOf(event);
    const {shape = null, corner, isNew} = event.target.grip ?? {};
    this.svg.setPointerCapture(event.pointerId);
    if (this.isDrawing) {
      this.drag = this.addCorner(place);
    } else {
      this.select(shape);
      if (isNew) shape.points.splice(corner, 0, place);
      this.drag = shape && this.dragPoints(shape, corner, place);
    }
    this.draw();
  }

  // A drag from the first corner draws a whole line or rectangle.
  addCorner(start) {
    const shape = this.selected;
    const isLine = shape.kind === "lines";
    const isFirst = shape.points.length === 0;
    if (shape.points.some((point) => this.areNear(point, start))) {
      if (shape.points.length >= 3) this.select(shape);
      return null;
    }
    shape.points.push(start);
    const move = (place) => {
      if (!isFirst)
        shape.points.splice(-1, 1, place);
      else if (this.areNear(start, place))
        shape.points = [start];
      else
        shape.points =
            isLine ? [start, place] : [start, [place[0], start[1]], place, [start[0], place[1]]];
    };
    return {move, lift: () => shape.points.length > 1 && (isFirst || isLine) && this.select(shape)};
  }

  // Moves one corner, or else the whole shape. A tap moves nothing.
  dragPoints(shape, corner, start) {
    const before = structuredClone(shape.points);
    const isDragged = (i) => corner === undefined || i === corner;
    let hasLeft = false;
    const move = (place) => {
      hasLeft ||= !this.areNear(start, place, 3);
      if (!hasLeft) return;
      const shift = [0, 1].map((axis) => {
        const values = before.filter((_, i) => isDragged(i)).map((point) => clamp(point[axis]));
        return clamp(place[axis] - start[axis], -Math.min(...values), 1 - Math.max(...values));
      });
      shape.points =
          before.map(([x, y], i) => isDragged(i) ? [x + shift[0], y + shift[1]] : [x, y]);
      shape.isMoved = true;
    };
    return {move};
  }

  // An element's `grip` says what a drag of it moves.
  handle(point, grip, className) {
    const [cx, cy] = this.onScreen(point);
    return Object.assign(
        makeSvg("circle", {cx, cy, r: grip.isNew ? 4 : 7, class: className}), {grip});
  }

  drawShape(shape) {
    const isSelected = shape === this.selected;
    const corners = shape.points.map((point) => this.onScreen(point));
    const outline = (className) => Object.assign(
        makeSvg("polygon", {points: corners.join(" "), class: className}), {grip: {shape}});
    const parts = [outline("reach"), outline("outline")];
    if (corners.length > 0) {
      const mean = (axis) => corners.reduce((sum, point) => sum + point[axis], 0) / corners.length;
      parts.push(makeSvg("text", {x: mean(0), y: Math.max(16, mean(1) - 10)}, shape.name));
    }
    shape.points.forEach(([x, y], corner, all) => {
      if (!isSelected || this.isDrawing || shape.kind === "lines") return;
      const [nextX, nextY] = all[(corner + 1) % all.length];
      parts.push(this.handle(
          [(x + nextX) / 2, (y + nextY) / 2], {shape, corner: corner + 1, isNew: true}, "middle"));
    });
    parts.push(
        ...shape.points.map((point, corner) => this.handle(point, {shape, corner}, "corner")));
    return makeSvg("g", {class: `${shape.kind}${isSelected ? " selected" : ""}`}, parts);
  }

  hint() {
    if (!this.isDrawing) return "Drag a shape or its corners. Drag a small dot to add a corner.";
    return this.selected.kind === "lines" ?
        "Drag across the picture, or tap the line's two ends." :
        "Drag a rectangle, or tap each corner and then the first one again.";
  }

  // The selected shape lies on top.
  draw() {
    const rank = (shape) => shape === this.selected ? 2 : Number(shape.kind === "lines");
    const shapes = [...this.shapes].sort((a, b) => rank(a) - rank(b));
    this.svg.replaceChildren(...shapes.map((shape) => this.drawShape(shape)));
    this.svg.classList.toggle("drawing", this.isDrawing);
    this.find(".hint").textContent = this.note + this.hint();
    this.find(".shape-name").disabled = this.find(".delete").disabled = !this.selected;
  }
}

export function editShapes(flow) {
  const {dialog, attempt} =
      openDialog(phrase`Zones and lines of ${flow.input}`, copyOf("editor"), "wide");
  const path = pathOfInput(flow.input);
  dialog.querySelector(".canvas").style.setProperty("--shape", flow.width / flow.height || 16 / 9);
  play(dialog.querySelector("img"), {flow: flow.name, size: "full"});

  attempt(async () => {
    if (!flow.width)
      throw new Error("This camera has given no picture yet. Try again when it has.");
    const input = await read(path);
    const editor = new Editor(dialog);
    editor.shapes = shapesIn(input, flow);
    if ((flow.zones.length > 0 && !input.zones) || (flow.lines.length > 0 && !input.lines))
      editor.note =
          "The zones and lines in this picture are set in a model. To change them here, move them to the input in the config. ";
    editor.draw();
    const before = keysOf(editor.shapes);

    editor.find(".save").onclick = () => attempt(async () => {
      editor.select(null);
      const keys = keysOf(editor.shapes);
      const changed = Object.keys(NOUNS).filter(
          (kind) => JSON.stringify(keys[kind]) !== JSON.stringify(before[kind]));
      await request(
          path, "PATCH", Object.fromEntries(changed.map((kind) => [kind, keys[kind] ?? null])));
      dialog.close();
    });
    editor.find(".copy").onclick = () => attempt(() => {
      editor.select(null);
      const text =
          Object.assign(editor.find("textarea"), {value: yamlOf(editor.shapes), hidden: false});
      text.select();
      // navigator.clipboard exists only over HTTPS and on loopback.
      document.execCommand("copy");
      editor.find(".hint").textContent = "Copied. Paste it into this camera's input in the config.";
    });
  });
}
