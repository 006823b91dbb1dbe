// The conversation. The server keeps it and the address names it, so the page only ever shows what the server has.
const NEAR_THE_END = 80; // Pixels.
const NO_SOURCES = '<p class="placeholder">The sources of each answer appear here.</p>';

let conversation; // The id of the one on the page, or null.
let followedFrom = null; // The citation that was last followed.

const addressed = () => new URLSearchParams(location.search).get("c");
const routeOf = (id) => `desk/conversations/${encodeURIComponent(id)}`;
const lastTurn = () => byId("transcript").querySelector(":scope > :last-child > .turn");
const focusQuestion = () => document.querySelector("#question textarea").focus({ preventScroll: true });

function moveTo(id) {
  const url = new URL(location);
  id ? url.searchParams.set("c", id) : url.searchParams.delete("c");
  if (id !== addressed()) history.pushState(null, "", url);
}

async function showConversation(id) {
  conversation = id;
  wanted.delete("sources");
  Object.assign(await whenPresent("sources"), { innerHTML: NO_SOURCES }).dataset.url = "";
  if (!id) return show("transcript", "desk/welcome");
  try {
    if (!(await show("transcript", routeOf(id)))) return;
  } catch (error) {
    history.replaceState(null, "", location.pathname);
    await showConversation(null);
    throw error;
  }
  const turn = lastTurn();
  isNarrow() ? turn.scrollIntoView() : (byId("transcript").scrollTop = turn.offsetTop);
  await (turn.matches(".running") ? followAnswer(turn) : showSourcesOf(turn));
}

// After a conversation was deleted, which may be this one.
const reloadConversation = () => showConversation(conversation).catch(() => {});

const sourcesRoute = (turn) => `${turn.dataset.turn}/sources`;
const showSourcesOf = (turn) => show("sources", sourcesRoute(turn));

// The sources come once they are found. When the answer ends they gain its quotations, unless others are in view.
function followAnswer(turn) {
  const box = byId("transcript");
  let hasSources = false;
  let height = box.scrollHeight;
  return show(turn.parentElement.id, turn.dataset.turn, ({ firstElementChild: turn }) => {
    const wasAtTheEnd = box.scrollTop + box.clientHeight > height - NEAR_THE_END;
    if (wasAtTheEnd) box.scrollTop = turn.querySelector(".answer") ? box.scrollHeight : turn.offsetTop;
    height = box.scrollHeight;
    const isInView = wanted.get("sources")?.url === sourcesRoute(turn);
    const isDue = turn.matches(".running") ? !hasSources && "searched" in turn.dataset : !hasSources || isInView;
    if (isDue) guarded(showSourcesOf)(turn);
    hasSources ||= isDue;
  });
}

// The index of the quotation that a citation stands for: its own line's, or the last one before it in its paragraph.
function quotationOf(citation, turn) {
  if (citation.closest("[data-quotation]")) return citation.closest("[data-quotation]").dataset.quotation;
  const paragraph = citation.closest(".answer > *, .answer li");
  if (!paragraph) return undefined;
  const letters = (text) => text.replace(/\P{L}/gu, "");
  const before = new Range();
  before.setStart(paragraph, 0);
  before.setEndBefore(citation);
  const said = [...turn.querySelectorAll(`[data-quotation]:has([data-cite="${citation.dataset.cite}"])`)]
    .filter(({ dataset }) => letters(paragraph.textContent).includes(letters(dataset.words)))
    .map(({ dataset }) => [letters(before.toString()).lastIndexOf(letters(dataset.words)), dataset.quotation]);
  return said.sort(([a], [b]) => b - a)[0]?.[1];
}

async function followCitation({ cite }, citation) {
  const turn = citation.closest(".turn");
  const quotation = quotationOf(citation, turn);
  if (!(await showSourcesOf(turn))) return;
  const source = byId("sources").querySelector(`[data-source="${cite}"]`);
  for (const other of byId("sources").querySelectorAll(".source")) {
    other.open = other === source;
    other.ariaCurrent = other === source;
  }
  followedFrom = citation;
  const spot = source.querySelector(`[data-spot="${quotation}"]`) ?? source.querySelector("[data-spot]");
  for (const tools of source.querySelectorAll("[data-spot]")) tools.hidden = tools !== spot;
  source.quotation = quotation;
  source.closest(".tail")?.setAttribute("open", "");
  source.querySelector("summary").focus({ preventScroll: true });
  source.scrollIntoView({ block: isNarrow() ? "start" : "nearest" });
  scrollToSpot(source);
}

function scrollToSpot(source) {
  const excerpt = source.querySelector(".excerpt");
  scrollToMark(excerpt, excerpt.querySelector(`[data-quoted~="${source.quotation}"]`) ?? undefined);
}

function backToTheAnswer() {
  const citation = followedFrom?.isConnected ? followedFrom : lastTurn();
  citation.scrollIntoView({ block: "center" });
  citation.focus({ preventScroll: true });
}

async function ask(question, settings) {
  const body = JSON.stringify({ question, settings, conversation });
  const headers = { "Content-Type": "application/json" };
  const reply = await request("desk/questions", { method: "POST", body, headers });
  const id = JSON.parse(reply.text).conversation;
  byId("trouble").togglePopover(false);
  moveTo(id);
  guarded(showConversation)(id);
}

function goToChat() {
  byId("chat-tab-button").click();
  requestAnimationFrame(() => isNarrow() || focusQuestion());
}

const toggleSidebar = (selector) => document.querySelector(`${selector} .toggle-button`)?.click();

async function restore() {
  if (addressed() !== conversation) await guarded(showConversation)(addressed());
  await restoreReader();
}

onClick("[data-cite]", followCitation);
onClick("[data-back]", backToTheAnswer);
onClick("[data-sidebar]", () => {
  toggleSidebar(".sidebar:not(.open)");
  byId("filter-controls").scrollIntoView({ block: "start" });
});
onClick("[data-conversation]", ({ conversation: id }) => {
  goToChat();
  moveTo(id);
  return showConversation(id);
});
document.addEventListener("toggle", ({ target }) => target.matches(".source[open]") && scrollToSpot(target), true);

Object.assign(alexandria, {
  goToChat,
  start: detached(async () => {
    await whenPresent("trouble");
    if (isNarrow()) toggleSidebar(".sidebar.open");
    addEventListener("popstate", guarded(restore));
    await restore();
    if (!isNarrow() && !byId("reader").open) focusQuestion();
  }),
  // It returns what the box should hold: the question, unless that was taken.
  async ask(question, settings) {
    if (!question?.trim() || lastTurn()?.matches(".running")) return question;
    let rest = question;
    await guarded(() => ask(question, settings).then(() => (rest = "")))();
    return rest;
  },
  askAgain: detached((settings) => ask(lastTurn().querySelector(".question").textContent, settings)),
  stop: detached(() => {
    focusQuestion(); // The button is about to go.
    return request(`${routeOf(conversation)}/stop`, { method: "POST" });
  }),
  greet: detached(() => conversation === null && showConversation(null)), // The library may have changed.
  newConversation: detached(() => {
    moveTo(null);
    focusQuestion();
    return showConversation(null);
  }),
  exportConversation() {
    Object.assign(document.createElement("a"), { href: `${routeOf(conversation)}/markdown`, download: "" }).click();
  },
  showHierarchy: detached(async (isShown) => {
    (await whenPresent("sources")).classList.toggle("matches-only", !isShown);
    byId("sources").querySelectorAll(".source[open]").forEach(scrollToSpot);
  }),
});
