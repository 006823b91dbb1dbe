// Gradio closes a page's event stream whenever nothing is pending. If an event joins just then, and the reply
// overtakes the closing, Gradio's client trusts the dying stream and waits for ever. So each reply is held until
// the open stream has named its event, or has closed and left the client to open another.
(() => {
  const EVENT_ID = /"event_id": ?"(\w+)"/g;
  const OVERLAP = 100; // Characters, since a chunk may end inside an id.
  const TIME_TO_HEAR = 1000; // Milliseconds, for the client to read the same last chunk.
  const LONGEST_HOLD = 15_000; // Should Gradio change its protocol, the page is slow but not dead.
  const plainFetch = window.fetch.bind(window);
  const named = new Set();
  const news = new EventTarget();
  const announce = () => news.dispatchEvent(new Event("change"));
  let stream = null;

  async function noteEvents(response) {
    const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
    for (let text = "", chunk; !(chunk = await reader.read()).done; announce()) {
      text = text.slice(-OVERLAP) + chunk.value;
      for (const [, id] of text.matchAll(EVENT_ID)) named.add(id);
    }
  }

  function open(request) {
    stream = request;
    const close = () => {
      if (stream === request) stream = null;
      announce();
    };
    request.signal.addEventListener("abort", close); // The client aborts once it has heard of the closing.
    const responding = plainFetch(request);
    // After an upload it aborts the upload's progress stream instead, so the body's end must count too.
    const closeSoon = () => setTimeout(close, TIME_TO_HEAR);
    responding.then((response) => noteEvents(response.clone())).then(closeSoon, close);
    return responding;
  }

  async function join(request) {
    const response = await plainFetch(request);
    const id = response.ok && (await response.clone().json()).event_id;
    const giveUp = setTimeout(() => named.add(id) && announce(), LONGEST_HOLD);
    for (const trusted = stream; id && trusted && trusted === stream && !named.has(id); ) {
      await new Promise((resolve) => news.addEventListener("change", resolve, { once: true }));
    }
    clearTimeout(giveUp);
    return response;
  }

  window.fetch = (resource, options) => {
    const { pathname } = new URL(resource.url ?? resource, location.href);
    if (pathname.endsWith("/queue/data")) return open(new Request(resource, options));
    if (pathname.endsWith("/queue/join")) return join(new Request(resource, options));
    return plainFetch(resource, options);
  };
})();
