// Serialises a frame's document as HTML, with open shadow trees flattened. Returns null if it exceeds maxLength.
([frames, maxLength]) => {
  const inert = document.implementation.createHTMLDocument("");
  const sources = new Map(frames);

  const childrenOf = node => {
    if (node.shadowRoot) return node.shadowRoot.childNodes;
    const assigned = node.localName === "slot" ? node.assignedNodes?.() : null;
    return assigned?.length ? assigned : node.childNodes;
  };
  const isLeftOut = node =>
    node.localName === "noscript" || node.localName === "base" ||
    (node.localName === "style" && node.getRootNode() !== node.ownerDocument) || // once flattened, it would style the whole page
    (node.localName === "meta" && (node.hasAttribute("charset") || /content-type/i.test(node.httpEquiv)));

  const copyOf = node => {
    const copy = inert.importNode(node, false);
    if (sources.has(node)) {
      copy.setAttribute("src", sources.get(node));
    } else if (node.localName === "iframe" && node.contentDocument?.body?.textContent.trim()) {
      copy.setAttribute("srcdoc", htmlOf(node.contentDocument)); // a script wrote this frame
    }
    for (const child of childrenOf(node)) if (!isLeftOut(child)) copy.appendChild(copyOf(child));
    return copy;
  };

  const htmlOf = source => {
    if (!source.documentElement) return "";
    const root = copyOf(source.documentElement);
    const charset = inert.createElement("meta"), base = inert.createElement("base");
    charset.setAttribute("charset", "utf-8");
    base.setAttribute("href", source.baseURI); // a client-side router may have changed the URL
    (root.querySelector("head") ?? root).prepend(charset, base);
    return "<!doctype html>" + root.outerHTML;
  };

  const html = htmlOf(document);
  return html.length > maxLength ? null : html;
}
