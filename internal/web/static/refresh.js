// @ts-check
// Keeps the page current by patching it in place, so that the scroll position,
// the focus, typed text and opened details all stay as the reader left them.
"use strict";

/** @type {number} */
const refreshMillis = 5000;

/**
 * Makes a shown node equal to a fresh one, touching only what differs.
 * @param {ChildNode} shown
 * @param {ChildNode} fresh
 * @returns {void}
 */
function patch(shown, fresh) {
  if (shown.isEqualNode(fresh)) return;
  if (!(shown instanceof Element && fresh instanceof Element) ||
      shown.tagName !== fresh.tagName || shown.id !== fresh.id) {
    shown.replaceWith(fresh);
    return;
  }
  for (const name of new Set([...shown.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === shown.getAttribute(name)) continue;
    if (value === null) shown.removeAttribute(name);
    else shown.setAttribute(name, value);
  }
  const wanted = [...fresh.childNodes];
  const has = (/** @type {ChildNode[]} */ nodes, /** @type {ChildNode} */ node) =>
    !(node instanceof Element && node.id) || nodes.some((other) => other instanceof Element && other.id === node.id);
  // Elements with an id come and go without disturbing their neighbours.
  for (const child of [...shown.childNodes]) if (!has(wanted, child)) child.remove();
  const kept = [...shown.childNodes];
  wanted.forEach((child, at) => {
    const present = shown.childNodes[at];
    if (present && has(kept, child)) patch(present, child);
    else shown.insertBefore(child, present ?? null);
  });
  while (shown.childNodes.length > wanted.length) shown.lastChild?.remove();
}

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

/** @returns {Promise<void>} */
async function refresh() {
  const fresh = await fetchPage();
  const state = document.documentElement.dataset;
  if (!fresh?.querySelector("body.loopwatch")) {
    state.refresh = "stale";
  } else if (getSelection()?.isCollapsed === false) {
    state.refresh = "paused";
  } else {
    state.refresh = "live";
    document.title = fresh.title;
    patch(document.body, fresh.body);
  }
}

/** @returns {Promise<void>} */
async function keepFresh() {
  for (;;) {
    await new Promise((resolve) => setTimeout(resolve, refreshMillis));
    if (!document.hidden) await refresh();
  }
}

keepFresh();
