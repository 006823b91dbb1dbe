// The conversation. The server keeps it and the address names it, so the page only ever shows what the server has.
const ANSWER_POLL_MS = 150;
const NEAR_THE_END = 80; // Pixels.
const NO_SOURCES = '<p class="placeholder">The sources of each answer appear here.</p>';

let conversation; // The id of the one on the page, or null.
let followedFrom = null; // The citation that was last followed.

const addressed = () => new URLSearchParams(location.search).get("c");
const routeOf = (id) => `desk/conversations/${encodeURIComponent(id)}`;
const lastTurn = () => byId("transcript").querySelector(".turn:last-child");
const focusQuestion = () => document.querySelector("#question textarea").focus({ preventScroll: true });

function moveTo(id) {
  const url = new URL(location);
  id ? url.searchParams.set("c", id) : url.searchParams.delete("c");
  if (id !== addressed()) history.pushState(null, "", url);
}

async function showConversation(id) {
  conversation = id;
  wanted.delete("sources");
  (await whenPresent("sources")).innerHTML = NO_SOURCES;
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
  guarded(followAnswer)(turn);
}

// After a conversation was deleted, which may be this one.
const reloadConversation = () => showConversation(conversation).catch(() => {});

async function followAnswer(turn) {
  const box = byId("transcript");
  let hasSources = false;
  for (let shown; turn.isConnected; await pause(ANSWER_POLL_MS)) {
    if (!turn.matches(".running")) return showSourcesOf(turn, { asTheyWere: hasSources });
    if (!hasSources && "searched" in turn.dataset) hasSources = await showSourcesOf(turn);
    const reply = await patientRequest(turn.dataset.turn, () => turn.isConnected);
    if (!turn.isConnected || reply.text === shown) continue;
    const wasAtTheEnd = box.scrollTop + box.clientHeight > box.scrollHeight - NEAR_THE_END;
    turn.outerHTML = shown = reply.text;
    turn = lastTurn();
    if (wasAtTheEnd) box.scrollTop = turn.querySelector(".answer") ? box.scrollHeight : turn.offsetTop;
  }
}

const sourcesRoute = (turn) => `${turn.dataset.turn}/sources`;

// When an answer ends, its sources gain the marks of its quotations. Those that the reader has opened stay open.
async function showSourcesOf(turn, { asTheyWere } = {}) {
  const isInView = wanted.get("sources")?.url === sourcesRoute(turn);
  if (asTheyWere && !(isInView && turn.querySelector("[data-quotation]"))) return false;
  const folds = () => [...byId("sources").querySelectorAll("details")];
  const before = asTheyWere ? folds() : [];
  if (!(await show("sources", sourcesRoute(turn)))) return false;
  byId("sources").firstElementChild.dataset.of = turn.dataset.turn;
  before.forEach(({ open, className }, index) => Object.assign(folds()[index] ?? {}, { open, className }));
  return true;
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
  const isShown = byId("sources").firstElementChild.dataset.of === turn.dataset.turn;
  const lacksMark = quotation && !byId("sources").querySelector(`[data-quoted~="${quotation}"]`);
  if ((!isShown || lacksMark) && !(await showSourcesOf(turn))) return;
  const source = byId("sources").querySelector(`[data-source="${cite}"]`);
  for (const other of byId("sources").querySelectorAll(".source")) {
    other.open = other === source;
    other.classList.toggle("followed", other === source);
  }
  followedFrom = citation;
  source.dataset.spot = quotation ?? "";
  source.closest(".tail")?.setAttribute("open", "");
  source.querySelector("summary").focus({ preventScroll: true });
  source.scrollIntoView({ block: isNarrow() ? "start" : "nearest" });
  scrollToSpot(source);
}

function scrollToSpot(source) {
  const excerpt = source.querySelector(".excerpt");
  scrollToMark(excerpt, excerpt.querySelector(`[data-quoted~="${source.dataset.spot}"]`) ?? undefined);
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
