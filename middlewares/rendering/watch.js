// Tracks a frame's timers and requests, so that silkline can detect when it has settled. Runs before its own scripts.
(() => {
  const due = new Map(); // when each timer next fires
  for (const name of ["setTimeout", "setInterval"]) {
    const set = window[name];
    window[name] = (action, delay, ...rest) => {
      const next = () => performance.now() + (Number(delay) || 0);
      const id = set(typeof action !== "function" ? action : function (...given) {
        name === "setInterval" ? due.set(id, next()) : due.delete(id);
        return action.apply(this, given);
      }, delay, ...rest);
      due.set(id, next());
      return id;
    };
  }
  for (const name of ["clearTimeout", "clearInterval"]) {
    const clear = window[name];
    window[name] = id => { due.delete(id); clear(id); };
  }

  let requests = 0; // counted here, since on a busy machine a request reaches silkline only after a lag
  const ended = () => { requests--; };
  const { fetch } = window, { send } = XMLHttpRequest.prototype;
  window.fetch = (...given) => { requests++; return fetch(...given).finally(ended); };
  XMLHttpRequest.prototype.send = function (...given) {
    requests++;
    this.addEventListener("loadend", ended, { once: true });
    try { send.apply(this, given); } catch (error) { this.removeEventListener("loadend", ended); ended(); throw error; }
  };

  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  const progress = () => {
    const now = performance.now();
    let timer = 1e9;
    for (const time of due.values()) if (time > now - 1000) timer = Math.min(timer, time - now);
    return {
      loaded: document.readyState === "complete",
      elements: document.getElementsByTagName("*").length,
      text: document.body?.innerText?.length ?? 0,
      timer: timer / 1000,
      requests,
    };
  };
  Object.defineProperty(window, "silklineProgress", { value: progress });
})();
