// What needs no round trip to Python: following a citation, the chapter reader, scrolling and saving.
(() => {
  const NEAR_THE_END = 80; // Pixels.
  const isNarrow = () => matchMedia("(max-width: 900px)").matches;

  const reader = document.createElement("dialog");
  reader.id = "reader";
  reader.className = "pane";
  reader.ariaLabel = "Chapter";

  function scrollToBestMatch(box) {
    const best = box?.querySelector("mark.best");
    if (best) box.scrollTop = best.offsetTop - box.clientHeight / 4;
  }

  function showSource(turn, number) {
    for (const list of document.querySelectorAll("[data-sources]")) list.hidden = list.dataset.sources !== turn;
    const source = document.querySelector(`[data-sources="${turn}"] [data-source="${number}"]`);
    for (const other of source.closest("[data-sources]").querySelectorAll(".source")) other.open = other === source;
    source.closest(".tail")?.setAttribute("open", "");
    source.querySelector("summary").focus({ preventScroll: true });
    source.scrollIntoView({ block: "nearest" });
    scrollToBestMatch(source.querySelector(".excerpt"));
  }

  let wanted = null; // The spot last asked for. A reply for another is late, and is dropped.

  async function read(spot) {
    wanted = spot;
    let property = "textContent";
    let content = "The server does not answer. Is it still running?";
    try {
      const response = await fetch(`${window.gradio_config.root.replace(/\/$/, "")}/read/${spot}`);
      [property, content] = [response.ok ? "innerHTML" : "textContent", await response.text()];
    } catch {} // The message above says it.
    if (wanted !== spot) return;
    document.querySelector(".gradio-container .contain").append(reader); // Where Gradio applies our styles.
    reader[property] = content;
    reader.close();
    reader.showModal();
    scrollToBestMatch(reader.querySelector(".prose"));
  }

  document.addEventListener("click", ({ target }) => {
    const { cite, read: spot, close } = target.closest?.("button")?.dataset ?? {};
    if (cite) showSource(target.closest("[data-turn]").dataset.turn, cite);
    if (spot) read(spot);
    if (close !== undefined || target === reader) {
      wanted = null;
      reader.close();
    }
  });

  document.addEventListener(
    "toggle",
    ({ target }) => target.matches(".source[open]") && scrollToBestMatch(target.querySelector(".excerpt")),
    true,
  );

  // A new question goes to the top of the transcript. Its answer is followed unless the reader scrolls away.
  let turnCount = 0;
  let lastHeight = 0;
  new MutationObserver(() => {
    const box = document.getElementById("transcript");
    const turns = box?.querySelectorAll(".turn") ?? [];
    if (!turns.length) return void (turnCount = 0);
    const wasAtTheEnd = box.scrollTop + box.clientHeight > lastHeight - NEAR_THE_END;
    if (isNarrow()) {
      // The page scrolls, and not the transcript.
      if (turns.length !== turnCount) turns[turns.length - 1].scrollIntoView();
    } else if (turns.length !== turnCount || (wasAtTheEnd && box.scrollHeight > lastHeight)) {
      box.scrollTop = box.querySelector(".streaming") ? box.scrollHeight : turns[turns.length - 1].offsetTop;
    }
    [turnCount, lastHeight] = [turns.length, box.scrollHeight];
  }).observe(document.body, { childList: true, characterData: true, subtree: true });

  window.alexandria = {
    save(name, text) {
      const link = document.createElement("a");
      link.href = URL.createObjectURL(new Blob([text], { type: "text/markdown" }));
      link.download = name;
      link.click();
      URL.revokeObjectURL(link.href);
    },
    reveal(id) {
      document.getElementById(id).scrollIntoView({ block: isNarrow() ? "start" : "nearest" });
    },
    foldSidebarIfNarrow() {
      if (isNarrow()) document.querySelector(".sidebar.open .toggle-button")?.click();
    },
  };
})();
