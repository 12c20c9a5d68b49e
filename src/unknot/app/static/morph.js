// Makes part of the page match new HTML, and leaves alone what has not changed, so that the focus,
// half-typed text and scroll positions survive.

export function morph(element, html) {
  const template = document.createElement("template");
  template.innerHTML = html;
  morphChildren(element, template.content);
}

function morphChildren(parent, model) {
  const wanted = new Set([...model.children].map((child) => child.id));
  for (const child of [...parent.children]) {
    if (child.id && !wanted.has(child.id)) child.remove();
  }
  let current = parent.firstChild;
  for (const next of [...model.childNodes]) {
    const old = counterpart(current, next);
    if (!old) {
      parent.insertBefore(next, current);
      continue;
    }
    // Moving a node would take the focus from it, so those before it go instead.
    while (current !== old) current = removed(current);
    update(old, next);
    current = old.nextSibling;
  }
  while (current) current = removed(current);
}

function counterpart(from, next) {
  for (let node = from; node; node = next.id ? node.nextSibling : null) {
    if (node.nodeName === next.nodeName && node.id === next.id) return node;
  }
  return null;
}

function removed(node) {
  const following = node.nextSibling;
  node.remove();
  return following;
}

function update(old, next) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== next.nodeValue) old.nodeValue = next.nodeValue;
    return;
  }
  const rewritten = old.defaultValue !== next.defaultValue;
  const { value, defaultValue, checked } = next;
  for (const name of old.getAttributeNames()) {
    if (name !== "open" && !next.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (name !== "open" && old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  morphChildren(old, next);
  if (old.type === "checkbox") old.checked = checked;
  else if (old.nodeName === "SELECT") {
    if (old.dataset.do) old.value = value;
  } else if (rewritten && !(old.type === "search" && old === document.activeElement)) {
    old.value = defaultValue;
  }
}
