// Keeps the page current. Every figure and time comes rendered from the daemon.
"use strict";

const refreshMs = 1000;
const patienceMs = 3000;
const requestMs = 10000;

const page = document.getElementById("page");
let watchdog;

// patch makes one node like another, leaving alone what has not changed,
// so that selection, focus and tooltips survive.
function patch(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!old.cloneNode(false).isEqualNode(fresh.cloneNode(false))) {
    old.replaceWith(fresh);
    return;
  }
  patchChildren(old, fresh);
}

function patchChildren(old, fresh) {
  const olds = [...old.childNodes];
  const freshes = [...fresh.childNodes];
  freshes.forEach((child, i) => (i < olds.length ? patch(olds[i], child) : old.append(child)));
  olds.slice(freshes.length).forEach((child) => child.remove());
}

function lose() {
  document.body.classList.add("lost");
  document.title = `No contact · ${document.getElementById("cluster").textContent} · rollcall`;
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
  page.dataset.rendered = rendered;
  patchChildren(page, fresh);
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
