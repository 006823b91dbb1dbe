// Filling the page's panes from the server, and posting their forms. views/parts.py writes the attributes read here.
const UNREACHABLE = "The server does not answer. Is it still running?";
const RETRY_MS = 1000;
const THE_READERS = ["open", "hidden", "aria-current"]; // Attributes that a redrawn view leaves as they are.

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

// Gives each frame of the reply to `take`, until that returns false. All but a live view have one frame.
async function request(url, options, take = () => true) {
  const unreachable = () => Promise.reject(new Error(UNREACHABLE));
  const response = await fetch(url, options).catch(unreachable);
  // A proxy answers for a server that is away, and not in plain text.
  const isOurs = response.headers.get("content-type")?.startsWith("text/plain");
  if (!response.ok) throw isOurs ? new Refusal(await response.text()) : new Error(UNREACHABLE);
  if (byId("trouble").textContent.startsWith(UNREACHABLE)) byId("trouble").togglePopover(false);
  const stream = response.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", isLive = false; ; ) {
    const { value, done } = await stream.read().catch(unreachable);
    if (done) return isLive || take(rest), { text: rest, url: response.url };
    const frames = (rest + value).split("\0");
    rest = frames.pop();
    isLive ||= frames.length > 0;
    if (frames.length && !take(frames.at(-1))) return stream.cancel();
  }
}

// Changes only what differs, so that a click, a selection or an open fold outlives it.
function patch(old, fresh) {
  while (old.childNodes.length > fresh.childNodes.length) old.lastChild.remove();
  [...fresh.childNodes].forEach((child, index) => {
    const there = old.childNodes[index];
    const isAnother = there?.nodeName !== child.nodeName || there.dataset?.post !== child.dataset?.post;
    if (isAnother) return there ? there.replaceWith(child) : old.append(child);
    if (!child.attributes) return there.data === child.data || (there.data = child.data);
    for (const name of [...there.getAttributeNames(), ...child.getAttributeNames()]) {
      if (THE_READERS.includes(name)) continue;
      child.hasAttribute(name) ? there.setAttribute(name, child.getAttribute(name)) : there.removeAttribute(name);
    }
    patch(there, child);
  });
}

const wanted = new Map(); // Each pane's latest request. The reply to an earlier one is late, and is dropped.

// Whether the view is now in the pane. One that is `.running` goes on changing, and `onDrawn` is told each time.
async function show(id, url, onDrawn) {
  const mine = { url, onDrawn };
  wanted.set(id, mine);
  const pane = await whenPresent(id);
  const isWanted = () => wanted.get(id) === mine && pane.isConnected;
  const draw = (html) => {
    const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
    pane.dataset.url === url && id !== "reader" ? patch(pane, fresh) : pane.replaceChildren(fresh);
    pane.dataset.url = url;
    onDrawn?.(pane);
  };
  return new Promise(async (resolve, reject) => {
    for (let isDue = true; isDue && isWanted(); ) {
      try {
        await request(url, {}, (html) => isWanted() && (draw(html), resolve(true), true));
        isDue = pane.firstElementChild?.matches(".running");
      } catch (error) {
        if (error.message !== UNREACHABLE) return reject(error);
        complain(`${UNREACHABLE} Trying again…`);
        await pause(RETRY_MS);
      }
    }
    resolve(false);
  });
}

const showAgain = (id) => wanted.has(id) && show(id, wanted.get(id).url, wanted.get(id).onDrawn);

// The list of books follows a job.
function watch(id) {
  let last;
  return show(id, `desk/jobs/${id}`, (pane) => {
    const job = pane.querySelector(".job");
    const state = job && (job.matches(".running") ? job.dataset.done : "ended");
    if (state === last || id === "draft") return;
    if (last === undefined && state) job.scrollIntoView({ block: "nearest" });
    if (last && state === "ended") byId("trouble").togglePopover(false); // It may say that the library is busy.
    last = state;
    const stale = state === "ended" ? ["books", "book", "embedding"] : ["books"];
    stale.filter((each) => each !== id).forEach((each) => guarded(showAgain)(each));
  });
}

function refresh(id) {
  if (["job", "embedding", "draft"].includes(id)) return watch(id);
  return id === "transcript" ? reloadConversation() : showAgain(id);
}

let model = ""; // The sidebar's, for an address that leaves it open.

async function follow({ show: url, into }) {
  if (into === "reader") return openReader(url);
  if (url.endsWith("?model=")) url += encodeURIComponent(model);
  const isShown = await show(into, url);
  if (isShown && into === "book" && isNarrow()) byId("book").scrollIntoView();
}

const send = (form) => request(form.dataset.post, { method: "POST", body: new URLSearchParams(new FormData(form)) });

// A remark is saved as it is typed, one request at a time, so that no way of closing it loses a word.
let saving, unsaved;
document.addEventListener("input", ({ target }) => {
  if (target.name !== "remark") return;
  unsaved = target.form;
  saving ??= guarded(async () => {
    for (let form; (form = unsaved); await send(form)) unsaved = null;
    showAgain("notes");
  })().finally(() => (saving = null));
});

async function post(form) {
  const { refresh: panes, into } = form.dataset;
  form.inert = true; // A double click is one request.
  await saving;
  const reply = await send(form).finally(() => (form.inert = false));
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
