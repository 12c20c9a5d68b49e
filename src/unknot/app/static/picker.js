// One searchable list, which opens under whichever button asks for a variable.

const MOST_SHOWN = 200;
const dialog = document.getElementById("picker");
const search = dialog.querySelector("input");
const list = dialog.querySelector("ul");
const remark = dialog.querySelector("p");
let choices = [];
let shown = [];
let active = 0;
let answer;

// Each choice is a value, its text and a description.
export function pick(button, offered, chosen) {
  choices = offered;
  answer = chosen;
  search.value = "";
  dialog.showModal();
  filter();
  const box = button.getBoundingClientRect();
  dialog.style.left = `${Math.min(box.left, innerWidth - dialog.offsetWidth - 8)}px`;
  dialog.style.top = `${Math.min(box.bottom + 4, innerHeight - dialog.offsetHeight - 8)}px`;
}

function filter() {
  const wanted = search.value.trim().toLowerCase();
  const rank = ([, text]) => {
    const name = text.toLowerCase();
    return !wanted || name === wanted ? 0 : name.startsWith(wanted) ? 1 : 2;
  };
  const found = choices
    .filter(([, text, more]) => `${text} ${more}`.toLowerCase().includes(wanted))
    .sort((one, other) => rank(one) - rank(other));
  shown = found.slice(0, MOST_SHOWN);
  list.replaceChildren(...shown.map(option));
  const unshown = found.length - shown.length;
  remark.textContent = unshown ? `Type to find ${unshown} more.` : found.length ? "" : "Nothing matches.";
  activate(0);
}

function option([value, text, more], at) {
  const item = document.createElement("li");
  item.id = `choice-${at}`;
  item.role = "option";
  item.append(text, Object.assign(document.createElement("small"), { textContent: more }));
  item.addEventListener("click", () => choose(value));
  return item;
}

function activate(at) {
  list.children[active]?.removeAttribute("aria-selected");
  active = Math.max(0, Math.min(at, shown.length - 1));
  const item = list.children[active];
  item?.setAttribute("aria-selected", "true");
  item?.scrollIntoView({ block: "nearest" });
  search.setAttribute("aria-activedescendant", item?.id ?? "");
}

function choose(value) {
  dialog.close();
  answer(value);
}

search.addEventListener("input", filter);
search.addEventListener("keydown", (event) => {
  const step = { ArrowDown: 1, ArrowUp: -1, PageDown: 8, PageUp: -8 }[event.key];
  if (step) activate(active + step);
  else if (event.key === "Enter" && shown.length) choose(shown[active][0]);
  else return;
  event.preventDefault();
});
dialog.addEventListener("click", (event) => event.target === dialog && dialog.close());
