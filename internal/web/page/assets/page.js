// Keeps the page current. Every figure and time comes rendered from the daemon.
"use strict";

const refreshMs = 1000;
const patienceMs = 3000;
const requestMs = 10000;

const page = document.getElementById("page");
let watchdog;

// A screen reader speaks only for a live region that was there before its text changed.
const announcer = Object.assign(document.createElement("p"), { id: "announcer" });
announcer.setAttribute("role", "status");
document.body.append(announcer);
let announced = page.dataset.announce;

// patch makes one node like another in place, so that selection, focus and tooltips survive.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.data = fresh.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  patchChildren(old, fresh);
}

// keyed names each child by its id, or else by its place among those of its kind.
function keyed(parent) {
  const counts = new Map();
  return new Map([...parent.childNodes].map((child) => {
    const kind = child.id ? `#${child.id}` : child.nodeName;
    counts.set(kind, (counts.get(kind) ?? 0) + 1);
    return [`${kind} ${counts.get(kind)}`, child];
  }));
}

// A node loses focus when it is moved, so the others are moved around the one that holds it.
function patchChildren(old, fresh) {
  const olds = keyed(old);
  const children = [...keyed(fresh)].map(([key, child]) => {
    if (!olds.has(key)) return child;
    patch(olds.get(key), child);
    return olds.get(key);
  });
  const kept = new Set(children);
  olds.forEach((child) => kept.has(child) || child.remove());
  let next = old.firstChild;
  for (const child of children) {
    if (child.contains(document.activeElement)) {
      while (next !== child) {
        next = next.nextSibling;
        next.previousSibling.remove();
      }
    }
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}

function announce(text) {
  if (text === announced) return;
  announced = text;
  announcer.textContent = text;
}

function lose() {
  document.body.classList.add("lost");
  document.title = document.title.replace(/^[^·]*/, "No contact ");
  announce(""); // #lost speaks for itself, and the verdict is news again afterwards
}

// Only a newly rendered page counts as contact: a proxy's error page,
// login form or cached copy does not.
function show(html) {
  const answer = new DOMParser().parseFromString(html, "text/html");
  const fresh = answer.getElementById("page");
  const rendered = fresh?.dataset.rendered;
  if (!rendered || rendered === page.dataset.rendered) return;

  clearTimeout(watchdog);
  watchdog = undefined;
  patch(page, fresh);
  announce(page.dataset.announce);
  document.title = answer.title;
  document.body.classList.remove("lost");
}

async function refresh() {
  watchdog ??= setTimeout(lose, patienceMs);
  try {
    // fetch refuses a URL with credentials, which location.href may carry.
    const url = location.origin + location.pathname + location.search;
    const response = await fetch(url, { cache: "no-store", signal: AbortSignal.timeout(requestMs) });
    show(await response.text());
  } catch {
    // The watchdog reports it, if it lasts.
  }
  setTimeout(refresh, refreshMs);
}

setTimeout(refresh, refreshMs);
