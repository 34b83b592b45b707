// Polls the current page, and swaps in the parts that have changed. The server does all the rendering.
"use strict";

const REFRESH_DELAY_MS = 2000;
const TIMEOUT_MS = 60000;

function isInUse(part) {
  const selection = getSelection();
  const isSelected = !selection.isCollapsed && selection.containsNode(part, true);
  return isSelected || part.querySelector(":active, rect:hover") !== null;
}

function swap(part, fresh) {
  const focused = part.contains(document.activeElement) && document.activeElement.href;
  part.replaceWith(fresh);
  if (focused) [...fresh.querySelectorAll("a")].find((link) => link.href === focused)?.focus({ preventScroll: true });
}

async function refresh() {
  const response = await fetch(location.origin + location.pathname + location.search, {
    signal: AbortSignal.timeout(TIMEOUT_MS),
  });
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!page.getElementById("notices")) throw new Error("something else has answered");
  // On an error, update only the notices, so that the last figures stay visible.
  for (const part of document.querySelectorAll(response.ok ? "[data-live]" : "#notices")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part) && !isInUse(part)) swap(part, fresh);
  }
}

async function poll() {
  if (!document.hidden) {
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(poll, REFRESH_DELAY_MS);
}

setTimeout(poll, REFRESH_DELAY_MS);
