// The dialog in which chapters, lists of places and notes open. Each is an entry in the browser's history, so Back
// steps out of it. Its address is in the entry's state, where no link from elsewhere can put one.

function scrollToMark(box, mark = box?.querySelector("mark.lead") ?? box?.querySelector("mark.best")) {
  if (mark) box.scrollTop = mark.offsetTop - box.clientHeight / 4;
}

const scrolled = new Map(); // How far each page of the reader was read, by its address.
const scroller = () => byId("reader").querySelector(".scrolling");

async function fillReader(url) {
  if (!(await show("reader", url))) return false;
  const reader = byId("reader");
  reader.close(); // Opening it anew moves the focus into what it now holds.
  reader.showModal();
  if (scrolled.has(url)) scroller().scrollTop = scrolled.get(url);
  else scrollToMark(reader.querySelector(".prose.scrolling"));
  scroller().onscroll = ({ target }) => scrolled.set(url, target.scrollTop);
  return true;
}

let goingBack; // The browser takes a moment over it, and would undo whatever was opened meanwhile.

function goBack(steps) {
  goingBack = new Promise((resolve) => addEventListener("popstate", resolve, { once: true }));
  history.go(-steps);
}

async function openReader(url) {
  await goingBack;
  if (await fillReader(url)) history.pushState({ reading: url, depth: (history.state?.depth ?? 0) + 1 }, "");
}

function hideReader() {
  wanted.delete("reader");
  byId("reader").close();
}

function closeReader() {
  if (!byId("reader").open) return;
  hideReader();
  if (history.state?.depth) goBack(history.state.depth);
}

const restoreReader = () => (history.state?.reading ? fillReader(history.state.reading) : hideReader());

// A tap on a button takes the selection away before the click comes.
let selected;
document.addEventListener("pointerdown", () => {
  selected = getSelection().isCollapsed ? null : getSelection().getRangeAt(0).cloneRange();
});

// The selection, or else the marked spot, in characters as Python counts them.
async function keepSelection({ keep }) {
  const text = byId("reader").querySelector(".prose");
  const marks = [...text.querySelectorAll("mark.best")];
  const given = getSelection().isCollapsed ? selected : getSelection().getRangeAt(0);
  const range = new Range();
  range.selectNodeContents(text);
  if (given?.intersectsNode(text)) {
    if (text.contains(given.startContainer)) range.setStart(given.startContainer, given.startOffset);
    if (text.contains(given.endContainer)) range.setEnd(given.endContainer, given.endOffset);
  } else if (marks.length) {
    range.setStartBefore(marks[0]);
    range.setEndAfter(marks.at(-1));
  } else return complain("Select some words of the chapter first.");
  const before = new Range();
  before.setStart(text, 0);
  before.setEnd(range.startContainer, range.startOffset);
  const start = [...before.toString()].length;
  const end = start + [...range.toString()].length;
  const reply = await request(`${keep}&start=${start}&end=${end}`, { method: "POST" });
  await openReader(reply.url);
}

onClick("[data-close]", closeReader);
onClick("[data-keep]", keepSelection);
onClick("[data-reveal]", ({ reveal }) => Object.assign(document.querySelector(reveal), { tabIndex: -1 }).focus());
// The backdrop. Not on click, which a selection that is dragged out of the text also ends in.
document.addEventListener("mousedown", ({ target }) => target.id === "reader" && closeReader());
document.addEventListener("cancel", ({ target }) => target.id === "reader" && closeReader(), true);

alexandria.lookUp = detached((route, words) => {
  if (!words?.trim()) return complain("Type the words in the question box, as well as you remember them.");
  return openReader(`desk/${route}?${new URLSearchParams({ words, conversation: conversation ?? "" })}`);
});
