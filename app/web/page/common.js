// What all parts of the page use. Names, labels and titles are only ever set as text.

export const byId = (id) => document.getElementById(id);
export const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));
export const copyOf = (template) => byId(template).content.cloneNode(true);

export function make(tag, children = [], className = "") {
  const element = Object.assign(document.createElement(tag), {className});
  element.append(...[children].flat());
  return element;
}

export function makeSvg(tag, attributes, children = []) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...[children].flat());
  return element;
}

// A name in a right-to-left script must not reorder the words and numbers around it.
export const isolated = (name) => make("bdi", name);

// A sentence whose inserted values are isolated.
export function phrase(words, ...values) {
  return words.flatMap((word, i) => i < values.length ? [word, isolated(values[i])] : [word]);
}

// Leaves the element alone if nothing differs, so that a selection in it lasts.
export function fill(element, children) {
  const wanted = element.cloneNode();
  wanted.append(...children);
  if (!wanted.isEqualNode(element)) element.replaceChildren(...wanted.childNodes);
}

export function dateAndTime(time, timeStyle = "short") {
  const style = {dateStyle: "medium", timeStyle, hourCycle: "h23"};
  return new Date(time).toLocaleString(undefined, style);
}

export function duration(seconds) {
  if (seconds < 10) return `${seconds.toFixed(1)}\u00a0s`;
  if (seconds < 120) return `${Math.round(seconds)}\u00a0s`;
  if (seconds < 7200) return `${Math.round(seconds / 60)}\u00a0min`;
  return seconds < 172800 ? `${Math.round(seconds / 3600)}\u00a0h` :
                            `${Math.round(seconds / 86400)}\u00a0days`;
}

// fetch() refuses an address with a password, which the page's own may have.
export const addressOf = (path) => new URL(path, location.origin + location.pathname);
export const pathOfInput = (name) => `api/inputs/${encodeURIComponent(name)}`;

// Once the token is refused, nothing more is asked, since each request would prompt for it.
export const access = {
  isRefused: false
};

// A change may have to load a model, so only a read has a time limit.
export async function request(path, method = "GET", body = undefined) {
  if (access.isRefused) throw new Error("The app has refused the token.");
  const response = await fetch(addressOf(path), {
    method,
    body: JSON.stringify(body),
    signal: method === "GET" || method === "HEAD" ? AbortSignal.timeout(10000) : null,
  });
  access.isRefused ||= response.status === 401;
  if (response.ok) return response;
  const {errors} = await response.json().catch(() => ({errors: [response.statusText]}));
  throw new Error(errors.join("\n"));
}

export const read = async (path) => (await request(path)).json();

// It is removed when it is closed. `attempt` runs a task and shows its error.
export function openDialog(title, content, className = "") {
  const dialog = Object.assign(copyOf("dialog").firstElementChild, {className});
  const problem = dialog.querySelector(".error");
  dialog.querySelector("h2").append(...title);
  dialog.querySelector(".close").onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  dialog.append(content);
  document.body.append(dialog);
  dialog.showModal();

  async function attempt(task) {
    problem.hidden = true;
    try {
      await task();
    } catch (error) {
      Object.assign(problem, {textContent: error.message, hidden: false}).scrollIntoView(false);
    }
  }
  return {dialog, attempt};
}

// One picture at a time: a browser has only six connections for endless streams, and what is
// not wanted is not encoded.
export async function play(image, query, isWanted = () => true) {
  while (image.isConnected && !access.isRefused) {
    if (document.hidden || !isWanted()) {
      await sleep(200);
      continue;
    }
    try {
      const picture = await (await request(`frame.jpg?${new URLSearchParams(query)}`)).blob();
      const earlier = image.src;
      Object.assign(image, {src: URL.createObjectURL(picture), hidden: false});
      image.classList.remove("stale");
      URL.revokeObjectURL(earlier);
    } catch {
      image.classList.add("stale");
      await sleep(1000);
    }
  }
  URL.revokeObjectURL(image.src);
}
