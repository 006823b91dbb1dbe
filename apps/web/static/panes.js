// Filling the page's panes from the server, and posting their forms. views/parts.py writes the attributes read here.
const UNREACHABLE = "The server does not answer. Is it still running?";
const RETRY_MS = 1000;
const JOB_POLL_MS = 500;

const alexandria = (window.alexandria = {}); // What Gradio's controls call.
const byId = (id) => document.getElementById(id);
const isNarrow = () => matchMedia("(max-width: 900px)").matches;
const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

class Refusal extends Error {}

// Gradio makes a tab's contents only when the tab is first opened.
async function whenPresent(id) {
  while (!byId(id)) await pause(20);
  return byId(id);
}

function complain(message) {
  byId("trouble").textContent = message;
  byId("trouble").togglePopover(false);
  byId("trouble").togglePopover(true);
}

// Whatever goes wrong in it is said on the page.
function guarded(work) {
  return async (...values) => {
    try {
      await work(...values);
    } catch (error) {
      complain(error.message);
    }
  };
}

async function request(url, options) {
  let response, text;
  try {
    response = await fetch(url, options);
    text = await response.text();
  } catch {
    throw new Error(UNREACHABLE);
  }
  // A proxy answers for a server that is away, and not in plain text.
  const isOurs = response.headers.get("content-type")?.startsWith("text/plain");
  if (!response.ok) throw isOurs ? new Refusal(text) : new Error(UNREACHABLE);
  if (byId("trouble").textContent.startsWith(UNREACHABLE)) byId("trouble").togglePopover(false);
  return { text, url: response.url };
}

// The same, tried until the server is back or the reply is no longer wanted.
async function patientRequest(url, isWanted) {
  while (isWanted()) {
    try {
      return await request(url);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      complain(`${UNREACHABLE} Trying again…`);
      await pause(RETRY_MS);
    }
  }
}

const wanted = new Map(); // Each pane's latest request. The reply to an earlier one is late, and is dropped.
const drawn = new Map(); // Each pane's HTML, as it came.

// Whether the view is now in the pane. With `ifChanged`, what the reader has unfolded there may stay so.
async function show(id, url, { ifChanged = false } = {}) {
  const mine = { url };
  wanted.set(id, mine);
  const isWanted = () => wanted.get(id) === mine;
  const [pane, reply] = await Promise.all([whenPresent(id), patientRequest(url, isWanted)]);
  if (!isWanted()) return false;
  if (!ifChanged || drawn.get(id) !== reply.text) pane.innerHTML = reply.text;
  drawn.set(id, reply.text);
  return true;
}

const showAgain = (id, options) => wanted.has(id) && show(id, wanted.get(id).url, options);

async function watch(id) {
  while ((await show(id, `desk/${id}`)) && byId(id).querySelector(".running")) await pause(JOB_POLL_MS);
  if (id !== "job" || !byId(id).querySelector(".job:not(.running)")) return;
  await Promise.all(["books", "book"].map((id) => showAgain(id, { ifChanged: true })));
}

function refresh(id) {
  if (id === "job" || id === "draft") return watch(id);
  return id === "transcript" ? reloadConversation() : showAgain(id);
}

let model = ""; // The sidebar's, for an address that leaves it open.

async function follow({ show: url, into }) {
  if (into === "reader") return openReader(url);
  if (url.endsWith("?model=")) url += encodeURIComponent(model);
  const isShown = await show(into, url);
  if (isShown && into === "book" && isNarrow()) byId("book").scrollIntoView();
}

async function post(form) {
  const { post: url, refresh: panes, into } = form.dataset;
  form.inert = true; // A double click is one request.
  const reply = await request(url, { method: "POST", body: new URLSearchParams(new FormData(form)) }).finally(
    () => (form.inert = false),
  );
  if (into) return openReader(reply.url);
  if (form.closest("#reader[open]")) goBack(1);
  await Promise.all(panes.split(" ").map(refresh));
}

// `act` is given the clicked element's data, and the element.
function onClick(selector, act) {
  document.addEventListener("click", (event) => {
    const element = event.target.closest?.(selector);
    if (!element || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    guarded(act)(element.dataset, element);
  });
}

onClick("[data-show]", follow);
document.addEventListener("submit", (event) => {
  if (!event.target.dataset.post) return;
  event.preventDefault();
  guarded(post)(event.target);
});

// Gradio waits for what a control's function returns, so none returns its promise.
const detached = (work) => (...values) => void guarded(work)(...values);

Object.assign(alexandria, {
  complain,
  complainOfControl: () => complain("The server did not take that. Check that it is running, and reload the page."),
  watch: detached(watch),
  useModel: (name) => void (model = name ?? ""),
  search: detached((words, panes) => {
    const query = new URLSearchParams({ words: words ?? "" });
    return Promise.all(panes.map((id) => show(id, `desk/${id}?${query}`)));
  }),
});
