// @ts-check
// Makes each element with data-copy copy something: a button the text before it, and a link what it leads to.
"use strict";

/**
 * @param {string} text
 * @returns {Promise<void>}
 */
async function writeClipboard(text) {
  if (navigator.clipboard) return navigator.clipboard.writeText(text);
  // Browsers offer the clipboard API only over HTTPS and on loopback.
  const fill = (/** @type {ClipboardEvent} */ event) => {
    event.clipboardData?.setData("text/plain", text);
    event.preventDefault();
  };
  document.addEventListener("copy", fill);
  const copied = document.execCommand("copy");
  document.removeEventListener("copy", fill);
  if (!copied) throw new Error("the browser refused to copy");
}

/**
 * @param {Element} control
 * @returns {Promise<string>}
 */
async function textOf(control) {
  if (!(control instanceof HTMLAnchorElement)) return control.previousElementSibling?.textContent ?? "";
  const response = await fetch(control.href);
  if (!response.ok) throw new Error(response.statusText);
  return response.text();
}

/**
 * Says something briefly, also to a screen reader.
 * @param {string} message
 * @returns {void}
 */
function toast(message) {
  const words = document.createTextNode(message);
  document.getElementById("toast")?.replaceChildren(words);
  setTimeout(() => words.remove(), 2500);
}

document.addEventListener("click", async (event) => {
  const control = event.target instanceof Element ? event.target.closest("[data-copy]") : null;
  if (!control || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  try {
    await writeClipboard(await textOf(control));
    toast("Copied");
  } catch {
    if (control instanceof HTMLAnchorElement) location.assign(control.href);
    else toast("Could not copy. Select the text instead.");
  }
});
