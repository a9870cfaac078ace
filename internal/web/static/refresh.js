// @ts-check
// Keeps the page current by morphing it in place. Elements are matched by id, so
// the focus, typed text and opened details stay with what the reader chose.
"use strict";

/** @type {number} */
const refreshMillis = 5000;

/**
 * The attributes that belong to the reader once an element is shown.
 * @type {Set<string>}
 */
const readersAttributes = new Set(["open", "value", "selected", "checked"]);

/**
 * Fetches this page anew. Unlike DOMParser, XMLHttpRequest needs no Trusted Types policy.
 * @returns {Promise<Document | null>} null if loopwatch gave no good answer
 */
function fetchPage() {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest();
    request.open("GET", location.href);
    request.responseType = "document";
    request.timeout = 3 * refreshMillis;
    request.onloadend = () => resolve(request.status < 500 ? request.responseXML : null);
    request.send();
  });
}

/**
 * Makes what is shown equal to a fresh copy. What has the focus keeps it and, once
 * the reader has scrolled, keeps its place on the screen, even if it moves to another list.
 * @param {HTMLElement} shown
 * @param {HTMLElement} fresh
 * @returns {void}
 */
function morph(shown, fresh) {
  const focused = document.activeElement;
  const before = focused?.getBoundingClientRect();
  Idiomorph.morph(shown, fresh, {
    callbacks: {
      beforeAttributeUpdated: (/** @type {string} */ name, /** @type {Element} */ element) =>
        !readersAttributes.has(name) || element.matches("[type=hidden]"),
    },
  });
  const kept = focused?.id ? document.getElementById(focused.id) : null;
  if (!kept || !before) return;
  if (kept !== document.activeElement) kept.focus({ preventScroll: true });
  if (scrollY > 0 && before.bottom > 0 && before.top < innerHeight) {
    scrollBy(0, kept.getBoundingClientRect().top - before.top);
  }
}

/** @returns {Promise<void>} */
async function refresh() {
  const page = await fetchPage();
  const shown = document.getElementById("loopwatch");
  const fresh = page?.getElementById("loopwatch");
  const state = document.documentElement.dataset;
  if (!page || !shown || !fresh) {
    state.refresh = "stale";
  } else if (getSelection()?.isCollapsed === false) {
    state.refresh = "paused";
  } else {
    state.refresh = "live";
    document.title = page.title;
    morph(shown, fresh);
  }
}

/** @returns {Promise<void>} */
async function keepFresh() {
  document.documentElement.dataset.refresh = "live";
  // A tab that comes back into view would otherwise show old news for some seconds.
  document.addEventListener("visibilitychange", () => document.hidden || refresh());
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, refreshMillis));
    if (!document.hidden) await refresh();
  }
}

keepFresh();
