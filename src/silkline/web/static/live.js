// Asks for the page again, and swaps in the parts that have changed. The server does all the rendering.
"use strict";

const REST = 2000;
const PATIENCE = 60000;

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
  const answer = await fetch(location.origin + location.pathname + location.search, {
    signal: AbortSignal.timeout(PATIENCE),
  });
  const page = new DOMParser().parseFromString(await answer.text(), "text/html");
  if (!page.getElementById("notices")) throw new Error("something else has answered");
  // While the store is away, its error appears above the last figures.
  for (const part of document.querySelectorAll(answer.ok ? "[data-live]" : "#notices")) {
    const fresh = page.getElementById(part.id);
    if (fresh && !fresh.isEqualNode(part) && !isInUse(part)) swap(part, fresh);
  }
}

async function keepFresh() {
  if (!document.hidden) {
    document.getElementById("offline").hidden = await refresh().then(() => true, () => false);
  }
  setTimeout(keepFresh, REST);
}

setTimeout(keepFresh, REST);
