// The dialogs that add and remove a camera.

import {byId, copyOf, fill, make, openDialog, pathOfInput, phrase, read, request} from "./common.js";

export function addCamera() {
  const {dialog, attempt} = openDialog(["Add a camera"], copyOf("camera"));
  const form = dialog.querySelector("form");
  const {name, source, model, loop} = form.elements;
  name.focus();
  attempt(async () => {
    const models = await read("api/models");
    model.append(...models.map((one) => new Option(one, one)), new Option("No model", ""));
  });

  async function add() {
    const input = name.value.trim();
    if (Object.hasOwn(await read("api/inputs"), input))
      throw new Error("A camera has this name already. Choose another.");
    await request(pathOfInput(input), "PUT", {
      source: source.value.trim(),
      models: model.value ? [model.value] : [],
      ...(loop.checked ? {loop: true} : {}),
    });
    dialog.close();
  }
  form.onsubmit = async (event) => {
    event.preventDefault();
    form.inert = true;
    await attempt(add);
    form.inert = false;
  };
}

export function removeCamera({input}) {
  const button = make("button", "Remove the camera", "primary");
  const content = make("div", [
    make("p", "It stops at once. Its results, snapshots and recordings stay on the disk.", "hint"),
    make("div", button, "actions"),
  ]);
  const {dialog, attempt} = openDialog(phrase`Remove ${input}?`, content);
  button.onclick = () => attempt(async () => {
    await request(pathOfInput(input), "DELETE");
    dialog.close();
  });
}

// These have no flow, and so no card.
export function showLeftOut(inputs) {
  fill(byId("left-out"), inputs.map(({input, cause}) => {
    const button = Object.assign(
        make("button", "Remove", "writes"), {value: input, onclick: () => removeCamera({input})});
    return make("li", [make("strong", phrase`${input} does not run: `), cause, " ", button]);
  }));
}
