// The server holds every choice and draws the page. This sends it what the user does: an element's
// data-do is the name of an event and its arguments, to which a field adds its value.

import { copyTable } from "./clipboard.js";
import { morph } from "./morph.js";
import { pick } from "./picker.js";

const byId = (id) => document.getElementById(id);
let columns = [];
let sent = 0;
let toastTimer;

function send(...event) {
  sent += 1;
  document.body.dataset.working = true;
  Shiny.setInputValue("event", JSON.stringify(event), { priority: "event" });
}

function fire(element, ...values) {
  send(...JSON.parse(element.dataset.do), ...values);
}

function toast(text) {
  byId("toast").textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (byId("toast").textContent = ""), 5000);
}

// Results do not belong to a formula that is still being typed.
function markEditing() {
  const formula = byId("formula");
  const differs = formula?.value.trim() !== formula?.defaultValue.trim();
  document.body.classList.toggle("editing", differs);
}

function choices({ among, none }) {
  const described = new Map(columns);
  const names = among ? JSON.parse(among) : [...described.keys()];
  const offered = names.map((name) => [name, name, described.get(name) ?? ""]);
  return none ? [...offered, ["", none, ""]] : offered;
}

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  if (!button || button.ariaDisabled === "true") return;
  if ("pick" in button.dataset) pick(button, choices(button.dataset), (name) => fire(button, name));
  else if (button.id === "skip") (byId("results") ?? byId("screen")).focus();
  else if ("browse" in button.dataset) byId("upload").click();
  else if ("copy" in button.dataset) {
    copyTable(button.closest(".exhibit")).then(
      () => toast("The table is copied. Paste it into Word."),
      () => toast("The browser did not allow copying. Download the table instead."),
    );
  } else if (button.dataset.do) fire(button);
  if (button.matches(".step")) button.closest(".paper").scrollTo(0, 0);
});

document.addEventListener("change", ({ target }) => {
  if (!target.dataset.do || target.type === "search") return;
  fire(target, target.type === "checkbox" ? target.checked : target.value);
});

document.addEventListener("input", ({ target }) => {
  if (target.dataset.do && target.type === "search") fire(target, target.value);
  markEditing();
});

document.addEventListener("submit", (event) => {
  event.preventDefault();
  fire(event.target, ...new FormData(event.target).values());
  event.target.reset();
});

document.addEventListener("keydown", (event) => {
  const { key, target } = event;
  const typing = target.matches("textarea, input:not([type=checkbox])");
  if (key === "Enter" && target.matches("textarea")) fire(target, target.value);
  else if (key === "Escape" && byId("progress") && !target.closest("dialog")) send("cancel");
  else if (typing || !(event.ctrlKey || event.metaKey)) return;
  else if (key.toLowerCase() === "z") send(event.shiftKey ? "redo" : "undo");
  else if (key === "y") send("redo");
  else return;
  event.preventDefault();
});

// A file may be dropped anywhere. One that is too large is refused before it is sent.
document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dropping");
});
document.addEventListener("dragleave", () => document.body.classList.remove("dropping"));
document.addEventListener("drop", (event) => {
  document.body.classList.remove("dropping");
  if (!event.dataTransfer.files.length) return;
  event.preventDefault();
  event.stopPropagation();
  const first = new DataTransfer();
  first.items.add(event.dataTransfer.files[0]);
  byId("upload").files = first.files;
  byId("upload").dispatchEvent(new Event("change", { bubbles: true }));
}, true);
document.addEventListener("change", (event) => {
  const file = event.target.files?.[0];
  if (!file) return;
  if (file.size > Number(byId("uploading").dataset.limit)) {
    event.stopPropagation();
    event.target.value = "";
    send("refuse_upload", file.name);
  } else {
    byId("uploading").hidden = false;
    document.body.dataset.working = true;
  }
}, true);

Shiny.addCustomMessageHandler("regions", (regions) => {
  const focused = document.activeElement;
  const pane = focused.closest(".pane");
  for (const [id, html] of Object.entries(regions)) morph(byId(id), html);
  markEditing();
  // A button that has done its work may be gone. The keyboard then goes on from near it.
  if (focused !== document.body && document.activeElement === document.body) {
    (pane?.isConnected ? pane : byId("screen")).focus({ preventScroll: true });
  }
});
Shiny.addCustomMessageHandler("drawn", ({ handled, working }) => {
  document.body.dataset.working = working || handled < sent;
});
Shiny.addCustomMessageHandler("columns", (message) => (columns = message.columns));
Shiny.addCustomMessageHandler("uploaded", (_) => (byId("uploading").hidden = true));
Shiny.addCustomMessageHandler("download", ({ address, name }) => {
  Object.assign(document.createElement("a"), { href: address, download: name }).click();
  toast(`${name} is in your downloads.`);
});
$(document).on("shiny:disconnected", () => byId("stopped").showModal());
$(document).on("shiny:sessioninitialized", () => send("connect"));
